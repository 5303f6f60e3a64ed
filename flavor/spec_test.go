package flavor_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
)

type extra = map[string]flavor.ExtraSpecValue

func paths(err error) (paths []string) {
	for _, e := range billet.FieldErrors(err) {
		paths = append(paths, e.Path)
	}
	return paths
}

// full sets every field that a description has.
func full() flavor.Spec {
	return flavor.Spec{
		VCPUs: 8, MemoryMiB: 32768, RootDiskGiB: 80, EphemeralDiskGiB: 10, SwapMiB: 512, GPU: flavor.GPU{Model: "a100", Count: 2},
		Architecture: flavor.ARM64, ExtraSpecs: extra{"hw:cpu_policy": "dedicated", "empty": ""},
		Description: "training", Visibility: flavor.Public, Mode: flavor.Create,
	}
}

func TestValidateReportsEveryBadField(t *testing.T) {
	assert.NoError(t, full().Validate())
	assert.NoError(t, flavor.Spec{ID: "42"}.Validate())
	assert.EqualError(t, flavor.Spec{}.Validate(), "needs a name, an id, or vcpus and memoryMiB")
	assert.Equal(t, []string{"id", "vcpus"}, paths(flavor.Spec{Name: "a", ID: "b", VCPUs: 1}.Validate()))

	err := flavor.Spec{
		RootDiskGiB: -1, EphemeralDiskGiB: -1, SwapMiB: -1, GPU: flavor.GPU{Model: "a100"}, Architecture: "x86",
		ExtraSpecs:  extra{"a/b": "", "Twin": "", "twin": "", "emoji": "🚀", "long": flavor.ExtraSpecValue(strings.Repeat("x", 256))},
		Description: "two\nlines", Visibility: "shared", Mode: "auto",
	}.Validate()
	assert.Equal(t, []string{
		"vcpus", "memoryMiB", "rootDiskGiB", "ephemeralDiskGiB", "swapMiB", "gpu.count", "architecture",
		"extraSpecs[a/b]", "extraSpecs[emoji]", "extraSpecs[long]", "extraSpecs[twin]", "description", "visibility", "mode",
	}, paths(err))

	many := flavor.Spec{VCPUs: 1, MemoryMiB: 1, ExtraSpecs: extra{}}
	for i := range 257 {
		many.ExtraSpecs[fmt.Sprint("k", i)] = ""
	}
	assert.EqualError(t, many.Validate(), "extraSpecs: has 257 entries; the limit is 256")
}

// A field that ValidateUpdate misses is missing from flavor IDs too.
func TestValidateUpdateSeesEveryField(t *testing.T) {
	all := full()
	all.Name, all.ID = "a", "b"
	assert.NoError(t, all.ValidateUpdate(*all.DeepCopy()))
	for field := range reflect.TypeFor[flavor.Spec]().Fields() {
		changed := all
		reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).SetZero()
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		assert.ErrorContains(t, changed.ValidateUpdate(all), name)
	}
}

func TestExtraSpecValuesNeedNoQuotes(t *testing.T) {
	var spec flavor.Spec
	require.NoError(t, yaml.UnmarshalStrict([]byte("extraSpecs: {a: true, b: 1, c: '01', d: 0.5, e: large, f: ''}"), &spec))
	assert.Equal(t, extra{"a": "true", "b": "1", "c": "01", "d": "0.5", "e": "large", "f": ""}, spec.ExtraSpecs)

	for _, value := range []string{"[1]", "{b: c}", "null"} {
		assert.ErrorContains(t, yaml.Unmarshal([]byte("extraSpecs: {a: "+value+"}"), &spec), "must be a string, a number or a boolean")
	}
}
