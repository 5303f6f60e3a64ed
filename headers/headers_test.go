package headers_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpguts"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/headers"
)

const (
	prefix = "infrastructure.cluster.x-k8s.io/custom-header-"
	legacy = "custom-headers.azure.dev/"
)

type pairs = map[string]string

func TestFromAnnotations(t *testing.T) {
	annotations := pairs{
		prefix + "UseWindowsGen2VM": "true", legacy + "UseWindowsGen2VM": "true", legacy + "Empty": "", prefix + "Padded": " a=b, c ",
		"example.com/h-Mine": "1", "infrastructure.cluster.x-k8s.io/custom-headers": "near miss", "other": "x\ny",
	}
	set, err := headers.FromAnnotations(annotations)
	require.NoError(t, err)
	assert.Equal(t, pairs{"UseWindowsGen2VM": "true", "Empty": "", "Padded": "a=b, c"}, maps.Collect(set.All()))
	assert.Equal(t, http.Header{"Usewindowsgen2vm": {"true"}, "Empty": {""}, "Padded": {"a=b, c"}}, set.Header())

	mine, err := headers.FromAnnotations(annotations, "example.com/", "example.com/h-")
	require.NoError(t, err)
	assert.Equal(t, pairs{"Mine": "1"}, maps.Collect(mine.All()))

	defaulted, err := headers.FromAnnotations(annotations, "")
	require.NoError(t, err)
	assert.Equal(t, set.Header(), defaulted.Header(), "an unset prefix must not send every annotation")

	none, err := headers.FromAnnotations(nil)
	require.NoError(t, err)
	assert.Zero(t, none)
}

func TestEveryBadAnnotationIsNamedAndNoValueIs(t *testing.T) {
	bad := pairs{prefix: "s3cret", prefix + "a b": "s3cret", prefix + "CR": "s3cret\r", legacy + "LF": "s3cret\nX: y", prefix + "Long": strings.Repeat("s3cret", 1000)}
	for name := range strings.FieldsSeq(`Authorization proxy-authorization COOKIE Host If-Match Content-Type Accept Accept-Encoding User-Agent
		Connection Keep-Alive Upgrade TE Trailer Transfer-Encoding Expect x-ms-authorization-auxiliary X-HTTP-Method X-HTTP-Method-Override X-Auth-Token`) {
		bad[prefix+name] = "s3cret"
	}
	all := maps.Clone(bad)
	all[prefix+"Team"], all[prefix+"Hostname"] = "fine", "fine"

	set, err := headers.FromAnnotations(all)
	assert.Zero(t, set)
	require.ErrorIs(t, err, billet.ErrInvalid)
	assert.Len(t, billet.FieldErrors(err), len(bad))
	for key := range bad {
		assert.ErrorContains(t, err, "metadata.annotations["+key+"]")
	}
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestTwoAnnotationsCannotNameOneHeader(t *testing.T) {
	for _, annotations := range []pairs{{prefix + "Foo": "1", prefix + "foo": "1"}, {prefix + "Foo": "1", legacy + "Foo": "2"}} {
		_, err := headers.FromAnnotations(annotations)
		for key := range annotations {
			assert.ErrorContains(t, err, key)
		}
	}
}

func TestParse(t *testing.T) {
	for flag, want := range map[string]pairs{
		"":                     {},
		" \t":                  {},
		"A=1,B=2":              {"A": "1", "B": "2"},
		" A = 1 , b = x y\r\n": {"A": "1", "b": "x y"},
		"A=1,B=2,A=3":          {"A": "1,3", "B": "2"},
		"A=":                   {"A": ""},
	} {
		set, err := headers.Parse(flag)
		require.NoError(t, err, flag)
		assert.Equal(t, want, maps.Collect(set.All()), flag)
	}
	for flag, want := range map[string]string{
		"A":                        "item 1: must be NAME=VALUE",
		"A=1,s3cret":               "item 2: must be NAME=VALUE",
		"A=1,":                     "item 2: must be NAME=VALUE",
		"A=s3cret=y":               "item 1: must be NAME=VALUE",
		"=s3cret":                  "item 1: the header name is empty",
		"A=1,a=2":                  `item 2 ("a"): names the same header as item 1 ("A")`,
		"A=s3cret\ny":              "line break",
		"authorization=s3cret":     "controls the request itself",
		strings.Repeat("A=,", 300): "the limit is 256",
	} {
		_, err := headers.Parse(flag)
		require.ErrorIs(t, err, billet.ErrInvalid, flag)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestTooManyHeaders(t *testing.T) {
	annotations := pairs{}
	for i := range 65 {
		_, err := headers.FromAnnotations(annotations)
		require.NoError(t, err)
		annotations[fmt.Sprint(prefix, "H", i)] = ""
	}
	_, err := headers.FromAnnotations(annotations)
	assert.EqualError(t, err, "metadata.annotations: has 65 custom headers; the limit is 64")
}

func TestValidateUpdate(t *testing.T) {
	old := pairs{prefix + "Kept": "1", prefix + "Changed": "1", legacy + "Removed": "", "other": "1", "gone": "1"}
	err := headers.ValidateUpdate(old, pairs{prefix + "Kept": "1", prefix + "Changed": "2", prefix + "Added": "", "other": "2", "new": "1"})
	assert.EqualError(t, err, "metadata.annotations["+legacy+"Removed]: cannot be removed: custom headers are immutable; "+
		"metadata.annotations["+prefix+"Added]: cannot be added: custom headers are immutable; "+
		"metadata.annotations["+prefix+"Changed]: cannot be changed: custom headers are immutable")

	assert.NoError(t, headers.ValidateUpdate(old, old))
	assert.NoError(t, headers.ValidateUpdate(old, nil, "example.com/"))
	assert.Error(t, headers.ValidateUpdate(nil, pairs{"example.com/A": ""}, "example.com/"))
}

func TestDigestIsAStoredFormat(t *testing.T) {
	for _, flag := range []string{"A=1,b=2", "B=2,a=1"} {
		set, err := headers.Parse(flag)
		require.NoError(t, err)
		assert.Equal(t, "v1-37664b19301f46515688d5a22cb9ee18", set.Digest())
	}
}

func TestASetNeverPrintsItsValues(t *testing.T) {
	set, err := headers.Parse("Name=s3cret")
	require.NoError(t, err)
	hidden := struct{ set headers.Set }{set}
	assert.Equal(t, "[Name]", set.String())
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %+v %#v", set, set, set, hidden, hidden), "s3cret")
}

func requireSendable(t *testing.T, set headers.Set, err error) {
	t.Helper()
	if err != nil {
		require.ErrorIs(t, err, billet.ErrInvalid)
		require.Zero(t, set)
	}
	require.Len(t, set.Header(), set.Len())
	require.NotContains(t, set.Header(), "Authorization")
	for name, value := range set.All() {
		require.True(t, httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value))
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "A=1,B=2", "A=1,A=2,a=3", "=,", "A=\r\nB: c", "AUTHORIZATION=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, flag string) {
		set, err := headers.Parse(flag)
		requireSendable(t, set, err)
	})
}

func FuzzFromAnnotations(f *testing.F) {
	f.Add("Foo", "1", "foo", "2")
	f.Add("", "\n", "Authorization", "")
	f.Add("A", " é ", "B", "")
	f.Fuzz(func(t *testing.T, name1, value1, name2, value2 string) {
		annotations := pairs{prefix + name1: value1, legacy + name2: value2}
		set, err := headers.FromAnnotations(annotations)
		requireSendable(t, set, err)
		require.NoError(t, headers.ValidateUpdate(annotations, annotations))
		require.Len(t, billet.FieldErrors(headers.ValidateUpdate(annotations, nil)), 2)
	})
}
