package billet_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/hashicorp/go-multierror"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
)

func TestAnErrorGivesItsKindAndCauseButHidesTheCausesText(t *testing.T) {
	cause := &fs.PathError{Path: "secret", Err: billet.ErrNoCapacity}
	err := fmt.Errorf("reconcile: %w", &billet.Error{Kind: billet.ErrThrottled, Message: "slow down", RetryAfter: time.Minute, Err: cause})

	assert.EqualError(t, err, "reconcile: slow down")
	assert.ErrorIs(t, err, billet.ErrThrottled)
	assert.Equal(t, billet.ErrThrottled, billet.KindOf(err))
	assert.Equal(t, time.Minute, billet.RetryAfter(err))
	got, _ := errors.AsType[*fs.PathError](err)
	assert.Same(t, cause, got)

	assert.Empty(t, billet.KindOf(errors.New("plain")))
	assert.Empty(t, billet.KindOf(nil))
}

func TestJoinKeepsEveryError(t *testing.T) {
	assert.NoError(t, billet.Join(nil, nil))

	a, b := &billet.FieldError{Path: "a", Reason: "is bad"}, &billet.FieldError{Path: "b", Reason: "is worse"}
	err := billet.Join(nil, billet.Errorf(billet.ErrQuota, "full"), billet.Join(a, fmt.Errorf("and %w", b)))
	assert.EqualError(t, err, "full; a: is bad; and b: is worse")
	assert.Equal(t, billet.ErrQuota, billet.KindOf(err))
	assert.ErrorIs(t, err, billet.ErrInvalid)
	assert.Equal(t, []*billet.FieldError{a, b}, billet.FieldErrors(errors.Join(err)))

	var multi *multierror.Error
	require.ErrorAs(t, err, &multi)
	assert.Len(t, multi.Errors, 3)
}
