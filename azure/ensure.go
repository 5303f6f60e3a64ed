package azure

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/internal/field"
	"github.com/billet-go/billet/machine"
)

// subject is what clusters and pools do differently. Its methods see the resource
// in the job's live.
type subject interface {
	// fixed returns the spec's immutable fields that are set, by path.
	fixed() map[string]string
	// goal returns a digest of the request, which changes when the request does.
	goal() string
	// create makes the resource, which is absent.
	create(ctx context.Context) (Status, error)
	// want returns the fields that the resource should have, as a merge patch. An
	// immutable field that it does not have is an error.
	want() (document, error)
	// verify checks, once, what want cannot check without asking Azure.
	verify(ctx context.Context) error
	// prepare says what an update has to wait for, if anything, and else what
	// reserved slots it will fill.
	prepare(ctx context.Context, body document) (wait string, c claim, err error)
	// misplaced reports whether a new resource has capacity that it must not keep.
	misplaced() bool
}

// ensurer is a job that has a spec.
type ensurer struct {
	*job
	subject    subject
	headers    headers.Set
	createOnly bool
	adopt      bool
}

// plan is the update that the resource needs.
type plan struct {
	body document
	// changes is empty if it needs none.
	changes []string
	tags    []string
}

func (j *ensurer) ensure(ctx context.Context, journal billet.Journal) (Status, error) {
	unreadable := j.load(journal)
	if j.entry.Fixed != nil && !j.entry.Discarded && !j.entry.Deleted {
		var errs field.Errors
		if errs.Nest("spec", changed(j.entry.Fixed, j.fixedDigests())); errs.Err() != nil {
			return Status{}, errs.Err()
		}
	}
	if j.entry.Exists && !j.entry.Discarded && !j.entry.Deleted {
		j.hold()
		if err := j.glance(ctx); err != nil {
			return Status{}, err
		}
		if j.quiet() {
			return j.report(), nil
		}
	}
	switch err := j.look(ctx); {
	case unreadable != nil && j.owns(j.live):
		return j.report(), unreadable
	case unreadable != nil:
		return Status{}, unreadable
	case err != nil:
		return Status{}, err
	case j.entry.Deleted && j.owns(j.live):
		return waiting(machine.Deleting, "a delete has been asked for this key", j.poll()), nil
	case j.entry.Deleted:
		return waiting(machine.Gone, "a delete has been asked for this key", 0), nil
	case j.live == nil:
		return j.obtain(ctx)
	case !j.owns(j.live) && (!j.adopt || j.foreign(j.live) || j.entry.Discarded):
		return Status{}, j.errNotOurs(j.live)
	case j.entry.Discarded:
		return j.discard(ctx)
	default:
		return j.follow(ctx)
	}
}

// quiet reports whether a listing, which may be stale, is enough to answer from:
// it is if it gives no cause to write or to save.
func (j *ensurer) quiet() bool {
	if !j.owns(j.live) || j.entry.Fixed == nil {
		return false
	}
	p, err := j.plan()
	return err == nil && (busy(j.live.state()) ||
		!j.live.failed() && len(p.changes) == 0 && j.entry.Launched && j.entry.Write == attempt{} && slices.Equal(p.tags, j.entry.Tags))
}

// report says where the resource stands, as if it needed no update.
func (j *ensurer) report() Status {
	switch state := j.live.state(); {
	case state == stateDeleting:
		return waiting(machine.Deleting, "AKS is deleting it, and billet did not ask for that", j.poll())
	case busy(state):
		return waiting(machine.Provisioning, "AKS reports "+state, j.poll())
	case j.live.failed():
		return waiting(machine.Failed, j.entry.Write.Cause, j.poll())
	case j.live.stopped():
		return waiting(machine.Stopped, "it is stopped, and is not updated until it is started", j.lifetime)
	}
	return waiting(machine.Running, "", 0)
}

// obtain handles a resource that is absent.
func (j *ensurer) obtain(ctx context.Context) (Status, error) {
	if j.entry.Launched {
		j.release()
		return waiting(machine.Gone, "it no longer exists, and billet did not delete it", 0), nil
	}
	if j.entry.Discarded {
		if left, reason := j.unsettled(); left > 0 { // a late delete would take the next pool
			return waiting(machine.Pending, reason, min(left, j.lifetime)), nil
		}
	}
	if j.entry.Exists {
		if err := j.startOver(ctx); err != nil {
			return waiting(machine.Pending, "", 0), err
		}
	}
	if w := j.entry.Write; j.paused(j.subject.goal()) && w.Kind != billet.ErrNoCapacity {
		j.hold()
		if w.Kind != "" {
			w.Cause = "" // the error has it
		}
		return j.pause(machine.Pending, w.Cause)
	}
	return j.subject.create(ctx)
}

// startOver closes the record of a resource that never launched and is gone:
// either we discarded it, or AKS cleared its failed create away.
func (j *ensurer) startOver(ctx context.Context) error {
	e := j.entry
	next := entry{Unanswered: e.Unanswered, Selector: e.Selector}
	refused := e.Discarded
	if !refused {
		o, err := j.outcome(ctx)
		if err != nil {
			return err
		}
		if refused = e.refusable() && o.Error.kind() == billet.ErrNoCapacity; !refused {
			next.Write = j.withFailure(e, j.subject.goal(), o, j.headers).Write
		}
	}
	j.release()
	if refused { // only now, since a refusal lapses and a delete can be slow
		next.Selector = j.selector.Refuse(j.claimant(), e.target(), e.Selector)
	}
	return j.save(ctx, next)
}

// follow brings a resource that was just read towards its spec.
func (j *ensurer) follow(ctx context.Context) (Status, error) {
	if !j.entry.Exists && j.owns(j.live) {
		if err := j.record(ctx); err != nil {
			return j.report(), err
		}
		if j.entry.Discarded {
			return j.discard(ctx)
		}
	}
	p, err := j.plan()
	if err == nil && j.entry.Fixed == nil {
		err = j.pin(ctx)
	}
	switch {
	case err != nil || busy(j.live.state()):
		return j.report(), err
	case j.live.failed():
		return j.recover(ctx, p)
	case len(p.changes) == 0 && j.owns(j.live):
		return j.report(), j.conclude(ctx, p)
	}
	if e := j.entry; e.Exists && !e.Launched {
		e.Launched = true
		if err := j.save(ctx, e); err != nil {
			return Status{}, err
		}
	}
	if j.live.stopped() {
		return j.report(), nil
	}
	return j.update(ctx, p, waiting(machine.Provisioning, "it differs from the spec in "+summary(p.changes), j.poll()))
}

// record notes that the resource exists: a create has succeeded, or the journal
// was lost.
func (j *ensurer) record(ctx context.Context) error {
	e := j.entry
	made := e.Write.Goal != ""
	e.Exists, e.Launched = true, !made
	if e.Write.Kind != "" { // the create's reply was lost
		e.Write.Kind, e.Write.Cause = "", ""
	}
	e.Discarded = e.refusable() && j.live.state() != stateSucceeded && j.subject.misplaced()
	if err := j.save(ctx, e); err != nil {
		return err
	}
	if e.Strategy != "" && !e.Discarded {
		j.observePlacement(ctx)
	}
	return nil
}

// pin records the immutable fields, so that a later change costs no request to refuse.
func (j *ensurer) pin(ctx context.Context) error {
	if err := j.subject.verify(ctx); err != nil || !j.entry.Exists {
		return err
	}
	e := j.entry
	e.Fixed = j.fixedDigests()
	return j.save(ctx, e)
}

func (j *ensurer) fixedDigests() map[string]string {
	fixed := j.subject.fixed()
	for path, value := range fixed {
		fixed[path] = digest(value)
	}
	return fixed
}

func (j *ensurer) plan() (plan, error) {
	var errs field.Errors
	want, err := j.subject.want()
	errs.Nest("", err)
	sent := j.tag(j.live, headersTag)
	if sent != "" && sent != j.headers.Digest() {
		errs.Add("headers", "differ from those that the %s was made with; custom headers are immutable", j.noun)
	}
	if err := errs.Err(); err != nil {
		return plan{}, err
	}
	if sent != "" || j.headers.Len() > 0 {
		want.object(j.tagsPath)[headersTag] = j.headers.Digest()
	}
	p := plan{body: j.live.clone(), tags: j.tagNames(want)}
	j.dropTags(want, j.live)
	p.changes = patch(p.body, want)
	return p, nil
}

// conclude records that the resource matches its spec.
func (j *ensurer) conclude(ctx context.Context, p plan) error {
	j.confirm()
	e := j.entry
	return j.save(ctx, entry{
		Exists: true, Launched: true, Fixed: e.Fixed, Tags: p.tags, Unanswered: e.Unanswered, Strategy: e.Strategy, Group: e.Group, Why: e.Why,
	})
}

// recover finds out why the resource has failed, and in time writes it again,
// changed or not: that is how AKS is told to try once more.
func (j *ensurer) recover(ctx context.Context, p plan) (Status, error) {
	if w := j.entry.Write; j.entry.Exists && (w.Cause == "" || w.Operation != "") {
		o, err := j.outcome(ctx)
		if err != nil {
			return j.report(), err
		}
		j.confirm()
		e := j.withFailure(j.entry, j.subject.goal(), o, j.headers)
		e.Claim = claim{}
		e.Launched = e.Launched || o.Status == stateSucceeded // what failed came later
		e.Discarded = e.refusable() && o.Error.kind() == billet.ErrNoCapacity
		if err := j.save(ctx, e); err != nil {
			return j.report(), err
		}
		if e.Discarded {
			return j.discard(ctx)
		}
	}
	return j.update(ctx, p, j.report())
}

// update sends the plan, unless it has to wait. Until then the status is as given.
func (j *ensurer) update(ctx context.Context, p plan, status Status) (Status, error) {
	goal := j.subject.goal()
	if j.paused(goal) {
		return j.pause(status.State, status.Reason)
	}
	wait, claim, err := j.subject.prepare(ctx, p.body)
	if err != nil {
		return status, err
	}
	if wait != "" {
		return waiting(status.State, strings.TrimPrefix(status.Reason+"; "+wait, "; "), j.poll()), nil
	}
	next := j.entry
	next.Claim, next.Tags = claim, slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Tags, p.tags))))
	if !next.Exists { // adopted
		next.Exists, next.Launched, next.Strategy, next.Group, next.Why = true, true, "", "", ""
	}
	c := j.call("update", http.MethodPut)
	c.body, c.condition, c.read = p.body, j.ifUnchanged(), j.see
	// Another go at a create that failed is still the create.
	if !j.createOnly || !next.Launched {
		c.headers = j.headers
	}
	switch err := j.write(ctx, next, goal, c); {
	case errors.Is(err, errBusy):
		return j.pause(status.State, reasonBusy)
	case err != nil:
		return status, err
	}
	return waiting(machine.Provisioning, "AKS reports "+j.live.state(), j.poll()), nil
}

// send makes the resource from want, unless one of its name has appeared.
func (j *ensurer) send(ctx context.Context, next entry, want document) (Status, error) {
	want.object(j.tagsPath)[headersTag] = j.headers.Digest()
	next.Tags = j.tagNames(want)
	c := j.call("create", http.MethodPut)
	c.body, c.condition, c.headers, c.read = want, http.Header{"If-None-Match": {"*"}}, j.headers, j.see
	switch err := j.write(ctx, next, j.subject.goal(), c); {
	case errors.Is(err, errBusy):
		return j.pause(machine.Pending, reasonBusy)
	case err != nil:
		return waiting(machine.Pending, "", 0), err
	}
	if err := j.record(ctx); err != nil {
		return j.report(), err
	}
	if j.entry.Discarded {
		return j.discard(ctx)
	}
	e := j.entry
	e.Fixed = j.fixedDigests()
	return waiting(machine.Provisioning, "AKS reports "+j.live.state(), j.poll()), j.save(ctx, e)
}

// discard deletes a new pool that did not get the capacity that it was made for.
func (j *ensurer) discard(ctx context.Context) (Status, error) {
	j.release()
	status, err := j.destroy(ctx)
	status.State, status.Reason = machine.Pending, "removing a pool that AKS accepted but had no "+string(j.entry.Strategy)+" capacity for"
	return status, err
}

func summary(paths []string) string {
	const named = 5
	text := strings.ReplaceAll(strings.Join(paths[:min(len(paths), named)], ", "), "properties.", "")
	if len(paths) > named {
		text += " and more"
	}
	return text
}
