// Package record reads and writes journal records. A record is one line of JSON
// that says which format and key it belongs to:
//
//	{"format":"machine","version":1,"key":"billet-key-v1-...","state":{...}}
package record

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/billet-go/billet"
)

// maxBytes is far above any record that billet writes.
const maxBytes = 64 << 10

// Format names a type of state and its current version. Any change to the
// state's fields needs a new version, since unknown fields count as garbled.
type Format struct {
	Name    string
	Version int
}

type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Key     string          `json:"key"`
	State   json.RawMessage `json:"state"`
}

// State is what a record holds.
type State interface {
	// Check reports a state that billet would never have written.
	Check() error
}

// Load returns the state that journal holds for key, which is zero if the
// journal is empty. A record that is garbled, newer or another key's is a
// conflict: it may describe a create, so nothing may be made until it is dealt with.
func Load[S State](journal billet.Journal, format Format, key billet.Key) (S, error) {
	var zero, state S
	text := strings.TrimSpace(journal.Load())
	if text == "" {
		return zero, nil
	}
	var e envelope
	switch {
	case len(text) > maxBytes || json.Unmarshal([]byte(text), &e) != nil || e.Format != format.Name || e.Version < 1:
		return zero, unreadable("is garbled")
	case e.Version > format.Version:
		return zero, billet.Errorf(billet.ErrConflict,
			"the journal record is of version %d, from a newer billet; this one reads version %d and creates nothing until it is upgraded",
			e.Version, format.Version)
	case e.Key != key.Mark():
		return zero, unreadable("belongs to another owner or name")
	}
	decoder := json.NewDecoder(bytes.NewReader(e.State))
	decoder.DisallowUnknownFields()
	if !bytes.HasPrefix(e.State, []byte("{")) || decoder.Decode(&state) != nil {
		return zero, unreadable("is garbled")
	}
	if err := state.Check(); err != nil {
		return zero, unreadable("is garbled: " + err.Error())
	}
	return state, nil
}

func unreadable(why string) error {
	return billet.Errorf(billet.ErrConflict,
		"the journal record %s; nothing is created until it is restored, or cleared once no create can still be under way", why)
}

// Save writes state to journal, unless that is what it already holds.
func Save[S State](ctx context.Context, journal billet.Journal, format Format, key billet.Key, state S) error {
	body, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("encode journal record: %w", err)
	}
	text, err := json.Marshal(envelope{format.Name, format.Version, key.Mark(), body})
	if err != nil {
		return fmt.Errorf("encode journal record: %w", err)
	}
	if string(text) == journal.Load() {
		return nil
	}
	if err := journal.Save(ctx, string(text)); err != nil {
		return &billet.Error{Kind: billet.ErrUnavailable, Message: "the journal could not be saved: " + err.Error(), Err: err}
	}
	return nil
}
