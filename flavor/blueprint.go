package flavor

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/billet-go/billet"
)

// Blueprint is a flavor to be made. Its ID and name derive from the project, the
// owner and the spec, so whoever asks for the same thing arrives at the same
// flavor, with no listing and no lock.
type Blueprint struct {
	// ID is "billet-v1-" and 32 hex digits.
	ID string
	// Name shows the main sizes. It ends in part of the hash, since names too are
	// unique across a cloud.
	Name  string
	Owner billet.Owner
	// Spec is a description, and has no mode.
	Spec Spec
}

func newBlueprint(project string, owner billet.Owner, spec Spec) Blueprint {
	// Spelling out a default does not make another flavor.
	spec.Mode = ""
	if spec.Visibility == Private {
		spec.Visibility = ""
	}

	text := fmt.Appendf(nil, "%s\x00%s\x00", project, owner)
	fields := spec.fields()
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		text = fmt.Appendf(text, "%s\x00%s\x00", path, fields[path])
	}
	sum := sha256.Sum256(text)

	size := fmt.Sprintf("%dc-%dm", spec.VCPUs, spec.MemoryMiB)
	if spec.GPU.Count > 0 {
		size += fmt.Sprintf("-%dgpu", spec.GPU.Count)
	}
	return Blueprint{
		ID:    "billet-v1-" + hex.EncodeToString(sum[:16]),
		Name:  "billet-" + size + "-" + hex.EncodeToString(sum[:8]),
		Owner: owner,
		Spec:  spec,
	}
}
