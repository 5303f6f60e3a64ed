package reservation

import (
	"slices"
	"strings"
	"time"

	"github.com/billet-go/billet/internal/pace"
)

const (
	// maxRefused keeps a journal record small. A round that is refused more often
	// forgets its oldest refusals, and may try those again.
	maxRefused = 16
	// roundLifetime is how long a refusal counts while its round goes on. It
	// covers deleting a machine that was refused late.
	roundLifetime = 10 * time.Minute
	// maxBackoff, in cache lifetimes, is 5 minutes by default.
	maxBackoff = 10
)

// State is what a [Selector] needs to remember about one machine or pool between
// calls and across restarts. Save it as JSON and hand it back; do not fill it in.
// The zero value starts afresh.
//
// A round is one pass through the strategies. If the cloud refuses them all, the
// next round starts after a back-off.
type State struct {
	// WaitingSince is when the wait that fallbackAfter bounds began.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Refused lists the targets that the cloud refused in this round.
	Refused []string `json:"refused,omitempty"`
	// RefusedAt is when it last did.
	RefusedAt time.Time `json:"refusedAt,omitzero"`
	// Rounds counts the rounds that ended in refusal.
	Rounds int `json:"rounds,omitempty"`
	// NextRound is when the back-off ends, or zero while a round goes on.
	NextRound time.Time `json:"nextRound,omitzero"`
}

func (s State) refused(t Target) bool {
	return len(s.Refused) > 0 && slices.Contains(s.Refused, refusalKey(t))
}

const exclusivePrefix = "exclusive "

func refusalKey(t Target) string {
	if t.Exclusive {
		return exclusivePrefix + t.ReservationID
	}
	return t.String()
}

func (s State) withRefusal(t Target, now time.Time) State {
	if !s.refused(t) {
		s.Refused = append(slices.Clone(s.Refused[max(0, len(s.Refused)-maxRefused+1):]), refusalKey(t))
	}
	s.RefusedAt = stamp(now)
	return s
}

// at returns s as it stands at now, without the refusals that no longer count.
func (s State) at(now time.Time, freshness time.Duration) State {
	switch age := now.Sub(s.RefusedAt); {
	case !s.NextRound.IsZero():
		if !now.Before(s.NextRound) {
			return s.newRound()
		}
	case age >= roundLifetime:
		return s.newRound()
	case age > freshness:
		// The round was held up. An exclusive reservation may have come free since,
		// and asking again costs one request.
		s.Refused = slices.DeleteFunc(slices.Clone(s.Refused), func(key string) bool { return strings.HasPrefix(key, exclusivePrefix) })
	}
	return s
}

func (s State) newRound() State {
	s.Refused, s.RefusedAt, s.NextRound = nil, time.Time{}, time.Time{}
	return s
}

// backOff ends a round that had refusals. The next starts by latest, if that is set.
func (s State) backOff(now time.Time, unit time.Duration, latest time.Time) State {
	if len(s.Refused) == 0 || !s.NextRound.IsZero() {
		return s
	}
	s.Rounds++
	s.NextRound = stamp(now.Add(pace.Backoff(unit, maxBackoff*unit, s.Rounds)))
	if !latest.IsZero() && latest.Before(s.NextRound) {
		s.NextRound = latest
	}
	return s
}

// stamp returns t in the form in which it is saved.
func stamp(t time.Time) time.Time {
	return t.UTC().Truncate(time.Millisecond)
}
