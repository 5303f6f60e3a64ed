// Package outcome turns what a call into billet returned into conditions and a requeue.
//
// It keeps two conditions. [Ready] is about the machine, and Cluster API mirrors it.
// [Synced] is about the latest call. So an outage of the cloud's API shows in Synced,
// and does not make every running machine unready.
package outcome

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/machine"
)

// The types of condition.
const (
	// Ready is true while the machine runs. Otherwise its reason is that of the error
	// that is in the way, or else the [machine.State].
	Ready = "Ready"
	// Synced is false if the latest call failed. Its reason is then InvalidSpec,
	// AccessDenied, NotFound, Conflict, QuotaExceeded, NoCapacity, Throttled,
	// Unavailable, OutcomeUnknown or InternalError.
	Synced = "Synced"
)

// maxMessage is well within the API server's limit on a condition's message.
const maxMessage = 8192

// SetConditions records the result of Ensure, Adopt or Delete, for an object of the
// given generation.
func SetConditions(conditions *[]metav1.Condition, generation int64, status machine.Status, err error) {
	synced := metav1.Condition{Type: Synced, Status: metav1.ConditionTrue, Reason: Synced}
	if err != nil {
		synced.Status, synced.Reason, synced.Message = metav1.ConditionFalse, reason(err), err.Error()
	}

	ready := metav1.Condition{Type: Ready, Status: metav1.ConditionFalse}
	switch {
	case status.State == machine.Running, status.State == "" && meta.IsStatusConditionTrue(*conditions, Ready):
		ready.Status, ready.Reason = metav1.ConditionTrue, Ready
	case err != nil:
		ready.Reason, ready.Message = synced.Reason, synced.Message
	default:
		ready.Reason, ready.Message = string(cmp.Or(status.State, machine.Pending)), status.Reason
	}

	for _, c := range []metav1.Condition{ready, synced} {
		if c.ObservedGeneration = generation; len(c.Message) > maxMessage {
			c.Message = strings.ToValidUTF8(c.Message[:maxMessage], "") + "…"
		}
		meta.SetStatusCondition(conditions, c)
	}
}

// Result returns what Reconcile should. Where billet says when to call again, it
// drops the error, since controller-runtime would back off by its own clock instead;
// log it first. An invalid request is a terminal error.
func Result(status machine.Status, err error) (reconcile.Result, error) {
	if after := cmp.Or(status.RequeueAfter, billet.RetryAfter(err)); after > 0 {
		return reconcile.Result{RequeueAfter: after}, nil
	}
	if billet.KindOf(err) == billet.ErrInvalid {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	return reconcile.Result{}, err
}

func reason(err error) string {
	switch billet.KindOf(err) {
	case billet.ErrInvalid:
		return "InvalidSpec"
	case billet.ErrDenied:
		return "AccessDenied"
	case billet.ErrNotFound:
		return "NotFound"
	case billet.ErrConflict:
		return "Conflict"
	case billet.ErrQuota:
		return "QuotaExceeded"
	case billet.ErrNoCapacity:
		return "NoCapacity"
	case billet.ErrThrottled:
		return "Throttled"
	case billet.ErrUnavailable:
		return "Unavailable"
	case billet.ErrOutcomeUnknown:
		return "OutcomeUnknown"
	default:
		return "InternalError"
	}
}
