// Package pace decides when a caller should come back.
package pace

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/billet-go/billet"
)

// SettleTime is the default for how long a write whose outcome is unknown may take
// to show. It is well above the three minutes of lag that billet is tested with.
const SettleTime = 5 * time.Minute

// Soon is the wait for something that takes a moment: 2 s, if a listing lives 30.
func Soon(lifetime time.Duration) time.Duration { return lifetime / 15 }

// Poll is the wait for a cloud to get on with something: 10 s, likewise.
func Poll(lifetime time.Duration) time.Duration { return lifetime / 3 }

// Spread maps text to a number in [0, 1). It stands in for a random number where
// different callers must differ but a test must repeat.
func Spread(text string) float64 {
	sum := sha256.Sum256([]byte(text))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

// Jitter lengthens d by up to a quarter, by an amount that depends on key, so
// that those told to wait together do not return together.
func Jitter(key billet.Key, d time.Duration) time.Duration {
	if d <= 0 {
		return 0
	}
	return d + time.Duration(Spread(key.String())*float64(d)/4)
}

// Backoff returns the wait after the nth failure in a row: base, doubling up to
// limit.
func Backoff(base, limit time.Duration, n int) time.Duration {
	for ; n > 1 && base < limit; n-- {
		base *= 2
	}
	return min(base, limit)
}

// AfterError returns when a call that failed with err is worth repeating, or 0
// if only a changed request can help. The unit is a listing's lifetime.
func AfterError(err error, unit time.Duration) time.Duration {
	if d := billet.RetryAfter(err); d > 0 {
		return d
	}
	switch billet.KindOf(err) {
	case billet.ErrInvalid:
		return 0
	case billet.ErrDenied, billet.ErrNotFound, billet.ErrConflict, billet.ErrQuota:
		return 2 * unit // a person has to act
	case billet.ErrNoCapacity:
		return unit
	default:
		return unit / 6
	}
}
