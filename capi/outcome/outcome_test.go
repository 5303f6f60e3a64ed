package outcome_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/capi/outcome"
	"github.com/billet-go/billet/machine"
)

func TestConditionsOverAMachinesLife(t *testing.T) {
	var conditions []metav1.Condition
	for i, step := range []struct {
		state machine.State
		err   error
		want  string
	}{
		{"", billet.ErrDenied, "False AccessDenied, False AccessDenied"},
		{machine.Pending, billet.ErrOutcomeUnknown, "False OutcomeUnknown, False OutcomeUnknown"},
		{machine.Provisioning, nil, "False Provisioning, True Synced"},
		{"", nil, "False Pending, True Synced"},
		{machine.Running, nil, "True Ready, True Synced"},
		{"", billet.ErrUnavailable, "True Ready, False Unavailable"},
		{machine.Running, billet.ErrConflict, "True Ready, False Conflict"},
		{machine.Stopped, nil, "False Stopped, True Synced"},
		{machine.Deleting, errors.New("etcd is down"), "False InternalError, False InternalError"},
	} {
		outcome.SetConditions(&conditions, int64(i), machine.Status{Machine: machine.Machine{State: step.state}}, step.err)
		ready, synced := conditions[0], conditions[1]
		assert.Equal(t, step.want, fmt.Sprintf("%s %s, %s %s", ready.Status, ready.Reason, synced.Status, synced.Reason), i)
		assert.EqualValues(t, i, ready.ObservedGeneration)
		assert.Empty(t, validation.ValidateConditions(conditions, nil))
	}
}

func TestALongMessageIsCutToFit(t *testing.T) {
	var conditions []metav1.Condition
	outcome.SetConditions(&conditions, 1, machine.Status{}, errors.New(strings.Repeat("€", 20000)))
	assert.Empty(t, validation.ValidateConditions(conditions, nil))
	assert.True(t, utf8.ValidString(conditions[0].Message))
}

func TestResult(t *testing.T) {
	result, err := outcome.Result(machine.Status{}, &billet.Error{Kind: billet.ErrThrottled, RetryAfter: time.Minute})
	assert.NoError(t, err)
	assert.Equal(t, time.Minute, result.RequeueAfter)

	_, err = outcome.Result(machine.Status{}, billet.ErrInvalid)
	assert.ErrorIs(t, err, reconcile.TerminalError(nil))

	_, err = outcome.Result(machine.Status{}, billet.ErrUnavailable)
	assert.Equal(t, billet.ErrUnavailable, err)

	result, err = outcome.Result(machine.Status{}, nil)
	assert.NoError(t, err)
	assert.Zero(t, result)
}
