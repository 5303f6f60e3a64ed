package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/billet-go/billet/billettest"
)

// room is how many VMs Acme has hardware for.
const room = 50

// vm and reply are Acme's wire format.
type (
	vm struct {
		ID       string   `json:"id"`
		Name     string   `json:"name"`
		Size     string   `json:"size"`
		Image    string   `json:"image"`
		Tags     []string `json:"tags"`
		UserData []byte   `json:"userData,omitempty"`
		Up       bool     `json:"up"`
	}
	reply struct {
		VM    vm     `json:"vm,omitzero"`
		VMs   []vm   `json:"vms,omitzero"`
		Error string `json:"error,omitempty"`
	}
)

// acme simulates the cloud. The Wire that it embeds adds the faults.
type acme struct {
	*billettest.Wire

	mu  sync.Mutex
	vms []*record
}

type record struct {
	vm
	created, deleted time.Time
}

func newAcme() *acme {
	a, mux := &acme{}, http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, reply){
		"POST /vms": a.create, "GET /vms": a.list, "GET /vms/{id}": a.one, "DELETE /vms/{id}": a.one,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			defer a.mu.Unlock()
			status, body := handle(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body) // a client that has left needs no answer
		})
	}
	a.Wire = billettest.NewWire(mux, nil)
	return a
}

// at returns the VMs that existed at t.
func (a *acme) at(t time.Time) []*record {
	return slices.DeleteFunc(slices.Clone(a.vms), func(r *record) bool {
		return t.Before(r.created) || !r.deleted.IsZero() && !t.Before(r.deleted)
	})
}

func (a *acme) create(r *http.Request) (int, reply) {
	var v vm
	if json.NewDecoder(r.Body).Decode(&v) != nil {
		return http.StatusBadRequest, reply{Error: "bad JSON"}
	}
	if len(a.at(time.Now())) == room {
		return http.StatusConflict, reply{Error: "sold out"}
	}
	v.ID, v.UserData, v.Up = "vm-"+strconv.Itoa(len(a.vms)+1), nil, true
	a.vms = append(a.vms, &record{vm: v, created: time.Now()})
	return http.StatusOK, reply{VM: v}
}

func (a *acme) list(r *http.Request) (int, reply) {
	found := []vm{}
	for _, v := range a.at(time.Now().Add(-a.Lag())) {
		if slices.Contains(v.Tags, r.URL.Query().Get("tag")) {
			found = append(found, v.vm)
		}
	}
	return http.StatusOK, reply{VMs: found}
}

func (a *acme) one(r *http.Request) (int, reply) {
	for _, v := range a.at(time.Now()) {
		if v.ID == r.PathValue("id") {
			if r.Method == http.MethodDelete {
				v.deleted = time.Now()
			}
			return http.StatusOK, reply{VM: v.vm}
		}
	}
	return http.StatusNotFound, reply{Error: "no such VM"}
}

// Resources implements [billettest.Simulator].
func (a *acme) Resources() []billettest.Resource {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []billettest.Resource
	for _, v := range a.at(time.Now()) {
		all = append(all, billettest.Resource{Kind: "VM", ID: v.ID, Name: v.Name, Detail: v.Size})
	}
	return all
}
