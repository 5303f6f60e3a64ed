package headers

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/billet-go/billet/internal/apicall"
)

type contextKey struct{}

// NewContext returns a context whose requests a [Transport] gives the headers of
// set. They replace any that ctx had, so an empty set turns them off.
func NewContext(ctx context.Context, set Set) context.Context {
	return context.WithValue(ctx, contextKey{}, set)
}

// A Scope knows which of a cloud's requests take custom headers. It is needed
// because one SDK call makes many requests under one context: for tokens, for
// registration, for polling.
type Scope interface {
	// Covers reports whether req takes custom headers. It does not change req or
	// read its body. Calls may overlap.
	Covers(req *http.Request) bool
}

// Transport adds the headers in a request's context to the requests that Scope
// covers. It works under any SDK that takes an [http.Client].
//
// Names keep their spelling. The headers are added below the SDK's logging and
// below the client's handling of redirects, so they are not logged and do not
// follow a redirect to another host.
type Transport struct {
	// Scope picks the requests. If it is nil, none get headers.
	Scope Scope
	// Base sends the request. The default is [http.DefaultTransport].
	Base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper]. It does not change req.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	base := cmp.Or(t.Base, http.DefaultTransport)
	set, _ := req.Context().Value(contextKey{}).(Set)
	if set.Len() == 0 || t.Scope == nil || leftItsHost(req) || !t.Scope.Covers(req) {
		return base.RoundTrip(req)
	}
	out := req.Clone(req.Context())
	if out.Header == nil {
		out.Header = http.Header{}
	}
	for name, value := range set.All() {
		maps.DeleteFunc(out.Header, func(other string, _ []string) bool { return strings.EqualFold(other, name) })
		out.Header[name] = []string{value}
	}
	resp, err := base.RoundTrip(out)
	if resp != nil {
		resp.Request = req // SDKs log it, and quote it in errors
	}
	return resp, err
}

// leftItsHost reports whether req follows redirects, one of which changed host.
func leftItsHost(req *http.Request) bool {
	for ; req.Response != nil; req = req.Response.Request {
		if from := req.Response.Request; from == nil || !apicall.SameHost(from.URL, req.URL) {
			return true
		}
	}
	return false
}
