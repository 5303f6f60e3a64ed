package billet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/billet-go/billet"
)

// These are in the cloud. If this test fails, the change orphans every machine.
func TestMarksAreAStoredFormat(t *testing.T) {
	assert.Equal(t, "billet-owner-v1-6754af9632a2745e85c293e5aac08633", billet.Owner("prod").Mark())
	assert.Equal(t, "billet-key-v1-31c2165e8dd11462aef1446f5fca9625", billet.Key{Owner: "prod", Name: "worker-0"}.Mark())
}

func TestMarksTellKeysApart(t *testing.T) {
	seen := map[string]bool{}
	for _, key := range []billet.Key{
		{Owner: "a", Name: "b/c"},
		{Owner: "a/b", Name: "c"},
		{Owner: "ab", Name: "c"},
		{Owner: "a", Name: "bc"},
		{Owner: "A", Name: "bc"},
		{Owner: "é", Name: "名"},
	} {
		assert.Regexp(t, `^[a-z0-9-]{1,60}$`, key.Mark())
		assert.True(t, billet.IsMark(key.Mark()) && billet.IsMark(key.Owner.Mark()))
		assert.False(t, seen[key.Mark()], key)
		seen[key.Mark()] = true
	}
	assert.True(t, billet.IsMark("billet-owner-v2-from-the-future"))
	assert.False(t, billet.IsMark("billet-team"))
}

func TestKeyValidate(t *testing.T) {
	assert.NoError(t, billet.Key{Owner: "ns/cluster", Name: "worker-0"}.Validate())
	for want, key := range map[string]billet.Key{
		"owner: is required; name: is required":     {},
		"owner: must be printable text":             {Owner: "a\x00b", Name: "c"},
		"name: must not begin or end with a space":  {Owner: "a", Name: "b "},
		"name: is 256 bytes long; the limit is 255": {Owner: "a", Name: strings.Repeat("x", 256)},
	} {
		assert.EqualError(t, key.Validate(), want)
		assert.ErrorIs(t, key.Validate(), billet.ErrInvalid)
	}
}
