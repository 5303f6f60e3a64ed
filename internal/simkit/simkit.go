// Package simkit is the plumbing that the simulators share.
package simkit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Reply answers with body as JSON.
func Reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has left needs no answer
}

// BaseURL returns the scheme and host that r was sent to, for links in replies.
func BaseURL(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// UUID returns the nth ID of a series. IDs look random but repeat between runs.
func UUID(series string, n int) string {
	b := sha256.Sum256(fmt.Appendf(nil, "%s/%d", series, n))
	return fmt.Sprintf("%x-%x-4%03x-8%03x-%x", b[:4], b[4:6], int(b[6])<<4|int(b[7]>>4), int(b[8])<<4|int(b[9]>>4), b[10:16])
}

// Span is when a resource existed, which lets a lagging listing show the past.
type Span struct {
	// Created is zero for a resource that was always there.
	Created time.Time
	// Deleted is zero while it exists, and may lie in the future.
	Deleted time.Time
}

// Covers reports whether the resource existed at t.
func (s Span) Covers(t time.Time) bool {
	return !t.Before(s.Created) && (s.Deleted.IsZero() || t.Before(s.Deleted))
}
