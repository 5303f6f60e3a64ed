package openstacktest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/billet-go/billet/internal/simkit"
)

const (
	computeRoot = "/compute/v2.1"
	// maxBody is the most that Nova reads of a request.
	maxBody = 114688
)

// object is a JSON object in a reply.
type object map[string]any

// request is a request that has been authenticated.
type request struct {
	*http.Request
	user User
	now  time.Time
	// version is the N of the compute API 2.N that it asks for.
	version int
	body    []byte
}

// reply is a status and a body, which may be nil.
type reply struct {
	status int
	body   object
}

func (r reply) failed() bool { return r.status >= http.StatusBadRequest }

// route serves pattern with handle, under the lock, to those who have a token.
func (s *Simulator) route(pattern string, handle func(request) reply) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the wire has read it into memory
		if len(body) > maxBody {
			http.Error(w, "<html><h1>413 Request Entity Too Large</h1></html>", http.StatusRequestEntityTooLarge)
			return
		}
		now := s.lock()
		defer s.mu.Unlock()
		out := s.dispatch(request{Request: r, now: now, body: body}, handle)
		if out.body == nil {
			w.WriteHeader(out.status)
			return
		}
		simkit.Reply(w, out.status, out.body)
	})
}

func (s *Simulator) dispatch(r request, handle func(request) reply) reply {
	session, ok := s.tokens[r.Header.Get("X-Auth-Token")]
	if !ok || !r.now.Before(session.expires) {
		return unauthorized()
	}
	r.user = session.user
	if strings.HasPrefix(r.URL.Path, computeRoot) {
		asked := cmp.Or(strings.TrimPrefix(r.Header.Get("OpenStack-API-Version"), "compute "), r.Header.Get("X-OpenStack-Nova-API-Version"), "2.1")
		var err error
		if r.version, err = strconv.Atoi(strings.TrimPrefix(asked, "2.")); err != nil || r.version > s.opts.Microversion {
			return fault(http.StatusNotAcceptable, "Version %s is not supported by the API. Minimum is 2.1 and maximum is 2.%d.", asked, s.opts.Microversion)
		}
	}
	return handle(r)
}

// decode reads the body strictly, as Nova does.
func decode[T any](r request) (T, reply) {
	var body T
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, invalid("body", string(r.body), err.Error())
	}
	return body, reply{}
}

// fault is an error in Nova's form.
func fault(status int, format string, args ...any) reply {
	kind := map[int]string{
		http.StatusBadRequest: "badRequest", http.StatusForbidden: "forbidden", http.StatusNotFound: "itemNotFound",
		http.StatusConflict: "conflictingRequest", http.StatusTooManyRequests: "overLimit", http.StatusServiceUnavailable: "serviceUnavailable",
	}[status]
	return reply{status, object{cmp.Or(kind, "computeFault"): object{"code": status, "message": fmt.Sprintf(format, args...)}}}
}

// invalid is how Nova refuses a field. It repeats the value, whatever that holds.
func invalid(field, value, why string) reply {
	return fault(http.StatusBadRequest, "Invalid input for field/attribute %s. Value: %s. %s", field, value, why)
}

func forbidden(rule string) reply {
	return fault(http.StatusForbidden, "Policy doesn't allow os_compute_api:%s to be performed.", rule)
}

func unauthorized() reply {
	return reply{http.StatusUnauthorized, object{"error": object{
		"code": http.StatusUnauthorized, "title": "Unauthorized", "message": "The request you have made requires authentication.",
	}}}
}

func injectedError(status int) string {
	out := fault(status, "%s", http.StatusText(status))
	if status == http.StatusUnauthorized {
		out = unauthorized()
	}
	body, _ := json.Marshal(out.body) // it holds only strings and numbers
	return string(body)
}

// limit returns the size of the page that r asks for.
func (s *Simulator) limit(r request) int {
	if n, err := strconv.Atoi(r.URL.Query().Get("limit")); err == nil && n > 0 {
		return min(n, s.opts.PageSize)
	}
	return s.opts.PageSize
}

// page answers with items under key, each as view shows it. A full page links to the
// next, even if that is empty.
func page[T, V any](r request, key string, items []T, limit int, view func(T) (id string, shown V)) reply {
	var marker string
	views := make([]V, len(items))
	for i, item := range items {
		marker, views[i] = view(item)
	}
	body := object{key: views}
	if len(items) == limit {
		query := r.URL.Query()
		query.Set("marker", marker)
		body[key+"_links"] = []object{{"rel": "next", "href": simkit.BaseURL(r.Request) + r.URL.Path + "?" + query.Encode()}}
	}
	return reply{http.StatusOK, body}
}
