package flavor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/internal/field"
)

// nearest is how many flavors the error for a miss names.
const nearest = 3

// find returns the flavor that spec names or describes.
func find(spec Spec, flavors []Flavor) (Flavor, error) {
	if spec.named() {
		return lookUp(spec, flavors)
	}
	return match(spec, flavors)
}

func lookUp(spec Spec, flavors []Flavor) (Flavor, error) {
	wanted := spec.String()
	var byName, byID, byFold []Flavor
	for _, f := range flavors {
		switch {
		case spec.Name != "" && f.Name == wanted:
			byName = append(byName, f)
		case f.ID == wanted:
			byID = append(byID, f)
		case spec.Name != "" && strings.EqualFold(f.Name, wanted), strings.EqualFold(f.ID, wanted):
			byFold = append(byFold, f)
		}
	}
	for _, found := range [][]Flavor{byName, byID, byFold} {
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return Flavor{}, billet.Errorf(billet.ErrInvalid, "%d flavors are named %q; give an id", len(found), wanted)
		}
	}
	return Flavor{}, billet.Errorf(billet.ErrNotFound, "flavor %q does not exist, or this credential may not use it", wanted)
}

func match(spec Spec, flavors []Flavor) (Flavor, error) {
	type candidate struct {
		Flavor
		lacks    []string
		distance float64
	}
	candidates := make([]candidate, len(flavors))
	for i, f := range flavors {
		candidates[i].Flavor = f
		candidates[i].lacks, candidates[i].distance = shortfall(spec, f)
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), compareSize(a.Flavor, b.Flavor))
	})
	if len(candidates) == 0 {
		return Flavor{}, billet.Errorf(billet.ErrNotFound, "no flavor has %s: the catalog is empty", spec)
	}
	if len(candidates[0].lacks) == 0 {
		return candidates[0].Flavor, nil
	}
	var misses []string
	for _, c := range candidates[:min(nearest, len(candidates))] {
		misses = append(misses, fmt.Sprintf("%s (%s)", cmp.Or(c.Name, c.ID), strings.Join(c.lacks, "; ")))
	}
	return Flavor{}, billet.Errorf(billet.ErrNotFound, "no flavor has %s; nearest: %s", spec, strings.Join(misses, ", "))
}

// compareSize orders flavors by what costs most, then by name, so that the
// catalog's own order never matters.
func compareSize(a, b Flavor) int {
	return cmp.Or(
		cmp.Compare(a.GPU.Count, b.GPU.Count),
		cmp.Compare(a.VCPUs, b.VCPUs),
		cmp.Compare(a.MemoryMiB, b.MemoryMiB),
		cmp.Compare(a.RootDiskGiB, b.RootDiskGiB),
		cmp.Compare(a.EphemeralDiskGiB, b.EphemeralDiskGiB),
		cmp.Compare(a.SwapMiB, b.SwapMiB),
		cmp.Compare(len(a.ExtraSpecs), len(b.ExtraSpecs)),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.ID, b.ID),
	)
}

// shortfall says in what ways f does not fit spec, and by how much in all. A
// size counts by the share that is missing, and anything else as one.
func shortfall(spec Spec, f Flavor) (lacks []string, distance float64) {
	lack := func(by float64, format string, args ...any) {
		lacks = append(lacks, fmt.Sprintf(format, args...))
		distance += by
	}
	size := func(have, want int32, unit string) {
		if have < want {
			lack(float64(want-have)/float64(want), "has %d %s, not %d", have, unit, want)
		}
	}
	size(f.VCPUs, spec.VCPUs, "vCPUs")
	size(f.MemoryMiB, spec.MemoryMiB, "MiB of memory")
	size(f.RootDiskGiB, spec.RootDiskGiB, "GiB of root disk")
	size(f.EphemeralDiskGiB, spec.EphemeralDiskGiB, "GiB of ephemeral disk")
	size(f.SwapMiB, spec.SwapMiB, "MiB of swap")
	if !gpuFits(spec, f) {
		lack(1, "has %s, and the spec asks for %s", f.GPU, spec.GPU)
	}
	if want := cmp.Or(spec.Architecture, AMD64); f.Architecture != "" && f.Architecture != want {
		lack(1, "is %s, not %s", f.Architecture, want)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.ExtraSpecs)) {
		want := string(spec.ExtraSpecs[key])
		if have, ok := f.ExtraSpecs[key]; !ok {
			lack(1, "lacks %s=%s", key, want)
		} else if have != want {
			lack(1, "has %s=%s, not %s", key, field.Quote(have), field.Quote(want))
		}
	}
	if f.Unmatchable != "" {
		lack(1, "%s", f.Unmatchable)
	}
	return lacks, distance
}

func gpuFits(spec Spec, f Flavor) bool {
	if spec.GPU.Count == 0 {
		_, asked := spec.ExtraSpecs[f.GPUExtraSpec]
		return f.GPU.Count == 0 || asked
	}
	return f.GPU.Count >= spec.GPU.Count && (spec.GPU.Model == "" || strings.EqualFold(spec.GPU.Model, f.GPU.Model))
}
