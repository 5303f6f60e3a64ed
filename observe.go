package billet

import (
	"context"
	"log/slog"
	"time"
)

// EventType says what an [Event] reports.
type EventType string

// The types of event. Later releases may add more.
const (
	// EventAPICall is one request to a cloud. It sets Cloud, Operation, Outcome
	// and Duration.
	EventAPICall EventType = "api call"
	// EventCacheHit is a read that needed no request. Operation names the cache.
	EventCacheHit EventType = "cache hit"
	// EventPlacement is a create that the cloud accepted. It sets Key, Strategy
	// and ID.
	EventPlacement EventType = "placement"
	// EventFallback follows a placement that was not on the first strategy. It
	// sets Key, Strategy and Reason.
	EventFallback EventType = "fallback"
	// EventDuplicate is a second machine with a key's mark, each time it is
	// seen. It sets Key and ID.
	EventDuplicate EventType = "duplicate"
	// EventFlavorCreated is a new flavor. It sets Key.Owner and ID.
	EventFlavorCreated EventType = "flavor created"
	// EventFlavorDeleted is a pruned flavor. It sets Key.Owner and ID.
	EventFlavorDeleted EventType = "flavor deleted"
)

// Event is one thing that billet did or found. Type, Cloud, Operation, Outcome
// and Strategy take few values, so they suit metric labels; the rest do not.
type Event struct {
	Type EventType
	// Cloud is the adapter's name, such as "metal".
	Cloud string
	// Operation is what was asked for, such as "create device".
	Operation string
	// Outcome is "ok", or the error's [Kind].
	Outcome  string
	Duration time.Duration
	Key      Key
	// Strategy is the capacity obtained: "reserved", "ondemand" or "spot".
	Strategy string
	// ID is the cloud's ID for the machine, pool or flavor.
	ID     string
	Reason string
}

// An Observer receives events on the goroutine that caused them. It must be
// quick, and safe for concurrent use.
type Observer func(Event)

type observerKey struct{}

// WithObserver returns a context under which billet reports to observer, as
// well as to the observers that ctx already has. Being per context, an observer
// can know which object is being reconciled.
func WithObserver(ctx context.Context, observer Observer) context.Context {
	if observer == nil {
		return ctx
	}
	outer, ok := ctx.Value(observerKey{}).(Observer)
	if !ok {
		return context.WithValue(ctx, observerKey{}, observer)
	}
	return context.WithValue(ctx, observerKey{}, Observer(func(e Event) {
		observer(e)
		outer(e)
	}))
}

// WithLogger returns a context under which billet logs its events: API calls
// and cache hits at debug level, duplicates as warnings, and the rest as
// information. Without it billet logs nothing.
func WithLogger(ctx context.Context, logger *slog.Logger) context.Context {
	if logger == nil {
		return ctx
	}
	return WithObserver(ctx, func(e Event) {
		if level := e.level(); logger.Enabled(ctx, level) {
			logger.LogAttrs(ctx, level, string(e.Type), e.attrs()...)
		}
	})
}

// Observe reports e to the observers of ctx, if it has any. Drivers call it for
// each request that they send.
func Observe(ctx context.Context, e Event) {
	if observer, ok := ctx.Value(observerKey{}).(Observer); ok {
		observer(e)
	}
}

func (e Event) level() slog.Level {
	switch e.Type {
	case EventAPICall, EventCacheHit:
		return slog.LevelDebug
	case EventDuplicate:
		return slog.LevelWarn
	default:
		return slog.LevelInfo
	}
}

func (e Event) attrs() []slog.Attr {
	var attrs []slog.Attr
	for _, a := range [][2]string{
		{"cloud", e.Cloud},
		{"operation", e.Operation},
		{"outcome", e.Outcome},
		{"owner", string(e.Key.Owner)},
		{"name", e.Key.Name},
		{"strategy", e.Strategy},
		{"id", e.ID},
		{"reason", e.Reason},
	} {
		if a[1] != "" {
			attrs = append(attrs, slog.String(a[0], a[1]))
		}
	}
	if e.Duration > 0 {
		attrs = append(attrs, slog.Duration("duration", e.Duration))
	}
	return attrs
}
