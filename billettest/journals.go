package billettest

import (
	"context"
	"errors"
	"sync"

	"github.com/billet-go/billet"
)

var (
	errStale     = errors.New("the object has been modified; read it and try again")
	errSaveFault = errors.New("the API server is unavailable")
)

// Journals keeps journal records as a Kubernetes API server keeps objects: each
// has a version, and a save from a stale read fails. The zero value is empty. It
// is safe for concurrent use.
type Journals struct {
	mu      sync.Mutex
	records map[billet.Key]stored
	saves   int

	// fault, if set, decides the fate of the save with each index. It is given the
	// save to make, and a way to change the object under it.
	fault func(index int, save func() error, touch func()) error
}

type stored struct {
	text    string
	version int
}

// Open reads the record for key, as a reconcile reads its object. Open it again
// for each reconcile: the journal does not see what others save later.
func (js *Journals) Open(key billet.Key) billet.Journal {
	js.mu.Lock()
	defer js.mu.Unlock()
	return &journal{store: js, key: key, read: js.records[key]}
}

// Set overwrites the record for key, as a person or a restore might. An empty
// record is a lost journal.
func (js *Journals) Set(key billet.Key, record string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.put(key, record)
}

// Saves returns how many saves have been tried.
func (js *Journals) Saves() int {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.saves
}

func (js *Journals) put(key billet.Key, text string) stored {
	if js.records == nil {
		js.records = map[billet.Key]stored{}
	}
	js.records[key] = stored{text, js.records[key].version + 1}
	return js.records[key]
}

type journal struct {
	store *Journals
	key   billet.Key
	read  stored
}

func (j *journal) Load() string {
	j.store.mu.Lock()
	defer j.store.mu.Unlock()
	return j.read.text
}

func (j *journal) Save(ctx context.Context, text string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	js := j.store
	js.mu.Lock()
	defer js.mu.Unlock()
	read := j.read
	save := func() error {
		if js.records[j.key].version != read.version {
			return errStale
		}
		read = js.put(j.key, text)
		return nil
	}
	js.saves++
	var err error
	if js.fault == nil {
		err = save()
	} else {
		err = js.fault(js.saves-1, save, func() { js.put(j.key, js.records[j.key].text) })
	}
	if err == nil {
		j.read = read
	}
	return err
}
