package headers_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/headers"
)

func TestTransport(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
	for from, to := range map[string]string{
		"/moved": "/here", "/away": "https://other.invalid/back", "/back": "https://home.invalid/here", "/plain": "http://home.invalid/here",
	} {
		mux.Handle(from, http.RedirectHandler(to, http.StatusTemporaryRedirect))
	}
	set, err := headers.Parse("UseGPU=yes")
	require.NoError(t, err)
	with := headers.NewContext(t.Context(), set)

	// carried says, for each hop, whether it had the header in its own spelling.
	carried := func(ctx context.Context, method, path string) (hops []bool) {
		wire := billettest.NewWire(mux, nil)
		client := &http.Client{Transport: &headers.Transport{Scope: puts{}, Base: wire.HTTPClient().Transport}}
		req, err := http.NewRequestWithContext(ctx, method, "https://home.invalid"+path, strings.NewReader("{}"))
		require.NoError(t, err)
		resp, err := client.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Empty(t, req.Header, "the caller's request was changed")
		assert.NotContains(t, resp.Request.Header, "UseGPU", "an SDK would log this")
		for _, r := range wire.Requests() {
			_, has := r.Header["UseGPU"] //nolint:staticcheck // the spelling is the point
			hops = append(hops, has)
		}
		return hops
	}

	assert.Equal(t, []bool{true}, carried(with, http.MethodPut, "/"))
	assert.Equal(t, []bool{false}, carried(with, http.MethodGet, "/"))
	assert.Equal(t, []bool{false}, carried(t.Context(), http.MethodPut, "/"))
	assert.Equal(t, []bool{false}, carried(headers.NewContext(with, headers.Set{}), http.MethodPut, "/"))
	assert.Equal(t, []bool{true, true}, carried(with, http.MethodPut, "/moved"))
	assert.Equal(t, []bool{true, false, false}, carried(with, http.MethodPut, "/away"))
	assert.Equal(t, []bool{true, false}, carried(with, http.MethodPut, "/plain"))
}
