package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/internal/field"
)

const (
	aliasKey = "pci_passthrough:alias"
	// archKey is read by ComputeCapabilitiesFilter, which is on by default.
	archKey = "capabilities:cpu_info:arch"
)

// gpuResource is a request for GPUs from Placement, in any numbered or named group.
var gpuResource = regexp.MustCompile(`^resources[a-zA-Z0-9_-]*:[VP]GPU$`)

// extraSpecsFor returns all the extra specs of a flavor made for spec.
func extraSpecsFor(spec flavor.Spec) map[string]string {
	specs := map[string]string{}
	for key, value := range spec.ExtraSpecs {
		specs[key] = string(value)
	}
	if spec.GPU.Count > 0 {
		specs[aliasKey] = fmt.Sprintf("%s:%d", spec.GPU.Model, spec.GPU.Count)
	}
	switch spec.Architecture {
	case flavor.AMD64:
		specs[archKey] = "x86_64"
	case flavor.ARM64:
		specs[archKey] = "aarch64"
	}
	return specs
}

// checkCreatable reports what in spec cannot be made into a Nova flavor.
func checkCreatable(spec flavor.Spec) error {
	var errs field.Errors
	switch {
	case spec.GPU.Count > 0 && spec.GPU.Model == "":
		errs.Add("gpu.model", "is required to create a flavor: it is the PCI alias that Nova knows the device by")
	case strings.ContainsAny(spec.GPU.Model, ":,"):
		errs.Add("gpu.model", `is a PCI alias, which cannot hold ":" or ","`)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.ExtraSpecs)) {
		switch {
		case spec.GPU.Count > 0 && strings.EqualFold(key, aliasKey):
			errs.Add(field.Key("extraSpecs", key), "cannot be combined with gpu, which sets it; list every device here instead")
		case spec.Architecture != "" && strings.EqualFold(key, archKey):
			errs.Add(field.Key("extraSpecs", key), "cannot be combined with architecture, which sets it")
		}
	}
	return errs.Err()
}

// gpuOf returns the GPUs that specs grant, and the key that grants them. Nova does
// not say what a PCI alias stands for, so a flavor's first alias counts as a GPU.
func gpuOf(specs map[string]string) (gpu flavor.GPU, key string) {
	if aliases := strings.TrimSpace(specs[aliasKey]); aliases != "" {
		first, _, _ := strings.Cut(aliases, ",")
		model, count, _ := strings.Cut(first, ":")
		return flavor.GPU{Model: strings.TrimSpace(model), Count: max(number(count), 1)}, aliasKey
	}
	for _, k := range slices.Sorted(maps.Keys(specs)) {
		if n := number(specs[k]); n > 0 && gpuResource.MatchString(k) {
			gpu.Count, key = gpu.Count+n, cmp.Or(key, k)
		}
	}
	return gpu, key
}

// number returns 0 for text that is none.
func number(text string) int32 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 16)
	return int32(n)
}

func architectureOf(specs map[string]string) flavor.Architecture {
	switch {
	case specs[archKey] == "x86_64", specs["trait:HW_ARCH_X86_64"] == "required":
		return flavor.AMD64
	case specs[archKey] == "aarch64", specs["trait:HW_ARCH_AARCH64"] == "required":
		return flavor.ARM64
	}
	return ""
}

// holdsAll reports whether have has each of want. An admin may have added more.
func holdsAll(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}
