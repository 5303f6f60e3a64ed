package reservation

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/billet-go/billet/internal/pace"
)

const (
	// maxMisses ends a round in which the cloud keeps refusing exclusive
	// reservations that it lists as free, as it may after a scale-down.
	maxMisses = 16
	// maxRefused does the same for all targets, and keeps a journal record small.
	maxRefused = 64
	// roundLifetime is how long a refusal counts while its round goes on. It
	// covers deleting a machine that was refused late.
	roundLifetime = 10 * time.Minute
	// maxBackoff, in cache lifetimes, is 5 minutes by default.
	maxBackoff = 10
)

// State is what a [Selector] needs to remember about one machine or pool between
// calls and across restarts: how long it has waited, and what the cloud refused.
// Save it as JSON and hand it back. The zero value starts afresh.
type State struct{ progress progress }

// IsZero reports whether there is nothing to remember.
func (s State) IsZero() bool {
	p := s.progress
	return p.WaitingSince.IsZero() && p.RefusedAt.IsZero() && p.Rounds == 0 && p.Restarts == 0
}

// MarshalJSON returns a small object, which every later release can read.
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(s.progress) }

// UnmarshalJSON reads what MarshalJSON returned.
func (s *State) UnmarshalJSON(data []byte) error {
	*s = State{}
	return json.Unmarshal(data, &s.progress)
}

// progress is a stored format.
//
// A round is one pass through the strategies. If the cloud refuses them all, the
// next round starts after a back-off.
type progress struct {
	// WaitingSince is when the wait that fallbackAfter bounds began.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Refused lists the targets that the cloud refused in this round.
	Refused []string `json:"refused,omitempty"`
	// RefusedAt is when it last did.
	RefusedAt time.Time `json:"refusedAt,omitzero"`
	// Misses counts this round's refusals of exclusive reservations.
	Misses int `json:"misses,omitempty"`
	// Restarts counts the rounds that were cut short, so that the next one does not
	// begin at the reservation that may have been the cause.
	Restarts int `json:"restarts,omitempty"`
	// Rounds counts the rounds that ended in refusal.
	Rounds int `json:"rounds,omitempty"`
	// NextRound is when the back-off ends, or zero while a round goes on.
	NextRound time.Time `json:"nextRound,omitzero"`
}

const exclusivePrefix = "exclusive "

func refusalKey(t Target) string {
	if t.Exclusive {
		return exclusivePrefix + t.ReservationID
	}
	return t.String()
}

func (p progress) refused(t Target) bool {
	return len(p.Refused) > 0 && slices.Contains(p.Refused, refusalKey(t))
}

// exhausted reports whether this round has tried enough reservations.
func (p progress) exhausted() bool {
	return p.Misses >= maxMisses || len(p.Refused) >= maxRefused
}

func (p progress) withRefusal(t Target, now time.Time) progress {
	if !p.refused(t) {
		p.Refused = append(slices.Clone(p.Refused), refusalKey(t))
	}
	if t.Exclusive {
		p.Misses++
	}
	p.RefusedAt = stamp(now)
	return p
}

// at returns p as it stands at now, without the refusals that no longer count. A
// time that is too far ahead came from a wrong clock, and holds nothing up.
func (p progress) at(now time.Time, unit, freshness time.Duration) progress {
	if p.WaitingSince.Sub(now) > roundLifetime {
		p.WaitingSince = stamp(now)
	}
	switch age := now.Sub(p.RefusedAt); {
	case !p.NextRound.IsZero():
		if left := p.NextRound.Sub(now); left <= 0 || left > maxBackoff*unit+roundLifetime {
			return p.newRound()
		}
	case age.Abs() >= roundLifetime:
		return p.newRound()
	case age > freshness:
		// The round was held up. An exclusive reservation may have come free since,
		// and asking again costs one request.
		p.Refused = slices.DeleteFunc(slices.Clone(p.Refused), func(key string) bool { return strings.HasPrefix(key, exclusivePrefix) })
	}
	return p
}

func (p progress) newRound() progress {
	return progress{WaitingSince: p.WaitingSince, Restarts: p.Restarts, Rounds: p.Rounds}
}

// backOff ends a round that had refusals. The next starts by latest, if that is set.
func (p progress) backOff(now time.Time, unit time.Duration, latest time.Time) progress {
	if p.RefusedAt.IsZero() || !p.NextRound.IsZero() {
		return p
	}
	p.Rounds++
	p.NextRound = stamp(now.Add(pace.Backoff(unit, maxBackoff*unit, p.Rounds)))
	if !latest.IsZero() && latest.Before(p.NextRound) {
		p.NextRound = latest
	}
	return p
}

// stamp returns t in the form in which it is saved.
func stamp(t time.Time) time.Time {
	return t.UTC().Truncate(time.Millisecond)
}
