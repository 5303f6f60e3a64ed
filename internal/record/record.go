// Package record reads and writes journal records. A record is one line of JSON
// that says which format and key it belongs to:
//
//	{"format":"machine","version":1,"key":"billet-key-v1-...","state":{...}}
package record

import (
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

type envelope[S State] struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Key     string `json:"key"`
	State   *S     `json:"state"`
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
	var zero S
	text := strings.TrimSpace(journal.Load())
	if text == "" {
		return zero, nil
	}
	if len(text) > maxBytes {
		return zero, unreadable("is garbled")
	}
	// Decoding goes on past an unknown field, so a newer record still tells its version.
	var e envelope[S]
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&e)
	switch {
	case e.Format == format.Name && e.Version > format.Version:
		return zero, billet.Errorf(billet.ErrConflict,
			"the journal record is of version %d, from a newer billet; this one reads version %d and creates nothing until it is upgraded",
			e.Version, format.Version)
	case err != nil || decoder.InputOffset() != int64(len(text)) || e.Format != format.Name || e.Version < 1 || e.State == nil:
		return zero, unreadable("is garbled")
	case e.Key != key.Mark():
		return zero, unreadable("belongs to another owner or name")
	}
	if err := (*e.State).Check(); err != nil {
		return zero, unreadable("is garbled: " + err.Error())
	}
	return *e.State, nil
}

func unreadable(why string) error {
	return billet.Errorf(billet.ErrConflict,
		"the journal record %s; nothing is created until it is restored, or cleared once no create can still be under way", why)
}

// Save writes state to journal, unless that is what it already holds.
func Save[S State](ctx context.Context, journal billet.Journal, format Format, key billet.Key, state S) error {
	text, err := json.Marshal(envelope[S]{format.Name, format.Version, key.Mark(), &state})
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
