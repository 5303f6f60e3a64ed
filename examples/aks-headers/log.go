package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/billet-go/billet/headers"
)

// requestLog prints each request as it leaves for the wire, below billet's header
// layer. It prints the names of custom headers, and never their values.
type requestLog struct {
	next http.RoundTripper
	out  io.Writer
	set  headers.Set
	last string
}

func (l *requestLog) step(name string) {
	l.print(name + ":")
}

func (l *requestLog) RoundTrip(req *http.Request) (*http.Response, error) {
	var carried []string
	for name := range l.set.All() {
		if _, ok := req.Header[name]; ok {
			carried = append(carried, name)
		}
	}
	resp, err := l.next.RoundTrip(req)
	status := "---"
	if err == nil {
		status = fmt.Sprint(resp.StatusCode)
	}
	_, path, _ := strings.Cut(req.URL.Path, "/providers/Microsoft.ContainerService/")
	l.print(fmt.Sprintf("  %-6s %-40s %s  %s", req.Method, cmp.Or(path, req.URL.Path), status, cmp.Or(strings.Join(carried, ", "), "-")))
	return resp, err
}

// print leaves out repeats, of which polling makes many.
func (l *requestLog) print(line string) {
	if line != l.last {
		_, _ = fmt.Fprintln(l.out, line) // a closed pipe must not stop the clean-up
	}
	l.last = line
}
