package main

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/headers"
)

func TestOnlyWritesCarryTheHeaders(t *testing.T) {
	for args, want := range map[string]string{
		"": "PUT 201 AKSHTTPCustomFeatures; PUT 200 AKSHTTPCustomFeatures",
		"-aks-custom-headers aB=hidden,C= -create-only":                                       "PUT 201 aB, C",
		"-os Windows -annotation " + headers.AnnotationPrefix + "Gen2=hidden -annotation a=b": "PUT 201 Gen2; PUT 200 Gen2",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			require.NoError(t, run(t.Context(), strings.Fields(args), &out, io.Discard))
			var carried []string
			for line := range strings.Lines(out.String()) {
				if words := strings.Fields(line); len(words) > 3 && words[3] != "-" {
					carried = append(carried, words[0]+" "+strings.Join(words[2:], " "))
				}
			}
			assert.Equal(t, want, strings.Join(carried, "; "))
			assert.Contains(t, out.String(), "DELETE")
			assert.NotContains(t, out.String(), "hidden")
		})
	}
}

func TestBadInputSaysWhy(t *testing.T) {
	for args, want := range map[string]string{
		"-aks-custom-headers Authorization=hidden":             "controls the request",
		"-aks-custom-headers hidden":                           "item 1",
		"-annotation hidden":                                   "must be KEY=VALUE",
		"-annotation custom-header-A=hidden":                   "no annotation begins with",
		"-annotation a=1 -annotation a=2":                      "given twice",
		"-annotation a=1 -aks-custom-headers A=1":              "not both",
		"-aks-custom-headers A=hidden -aks-custom-headers B=1": "given twice",
		"-aks-custom-headers=":                                 "names no header",
		"-cluster prod":                                        "go together",
		"-pool Big-Pool":                                       "key.name",
		"-size Standard_Z1":                                    "VMSizeNotSupported",
		"-pool system":                                         "leaves it alone",
		"A=hidden":                                             "takes only flags",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			err := run(t.Context(), strings.Fields(args), &out, &out)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error()+out.String(), "hidden")
		})
	}
}

func TestAnAnnotationThatIsNoHeaderIsPointedOut(t *testing.T) {
	var stderr strings.Builder
	_, err := parseFlags([]string{"-annotation", headers.AnnotationPrefix + "A=1", "-annotation", "custom-header-B=hidden"}, &stderr)
	require.NoError(t, err)
	assert.Equal(t, "ignoring the annotation \"custom-header-B\", which names no header\n", stderr.String())
}
