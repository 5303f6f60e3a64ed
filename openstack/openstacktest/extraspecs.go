package openstacktest

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const aliasKey = "pci_passthrough:alias"

var (
	// itemKey is the form of a key of extra specs or metadata.
	itemKey   = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)
	aliasList = regexp.MustCompile(`^[^:]+:\d+(,\s*[^:]+:\d+)*$`)
	// hardwareKey is the common part of the "hw" namespace.
	hardwareKey = regexp.MustCompile(`^hw:(cpu_(policy|thread_policy|realtime|realtime_mask|dedicated_mask|(max_)?(sockets|cores|threads))|` +
		`numa_(nodes|cpus\.\d+|mem\.\d+)|mem_page_size|mem_encryption|emulator_threads_policy|pci_numa_affinity_policy|` +
		`hide_hypervisor_id|watchdog_action|vif_multiqueue_enabled|boot_menu|pmu|serial_port_count|tpm_(model|version))$`)
)

func setExtraSpecs(r request, f *flavor) reply {
	body, bad := decode[struct {
		Specs map[string]string `json:"extra_specs"`
	}](r)
	if bad.failed() {
		return bad
	}
	for _, key := range slices.Sorted(maps.Keys(body.Specs)) {
		value := body.Specs[key]
		if !itemKey.MatchString(key) || len([]rune(value)) > 255 {
			return invalid("extra_specs", key, "It does not match the schema")
		}
		if why := misfit(key, value); why != "" && r.version >= 86 {
			return fault(http.StatusBadRequest, "Validation failed; %s.", why)
		}
	}
	maps.Copy(f.specs, body.Specs)
	return reply{http.StatusOK, object{"extra_specs": body.Specs}}
}

// misfit says what is wrong with an extra spec in a namespace that Nova knows.
func misfit(key, value string) string {
	switch {
	case strings.HasPrefix(key, "hw:") && !hardwareKey.MatchString(key), strings.HasPrefix(key, "pci_passthrough:") && key != aliasKey:
		return "extra spec '" + key + "' does not appear to be a valid extra spec"
	case key == "hw:cpu_policy" && !slices.Contains([]string{"dedicated", "shared", "mixed"}, value):
		return "'" + value + "' is not one of: dedicated, shared, mixed"
	case strings.HasPrefix(key, "trait:") && value != "required" && value != "forbidden":
		return "'" + value + "' is not one of: required, forbidden"
	case key == aliasKey && !aliasList.MatchString(value):
		return "'" + value + "' is not of the format 'name:count[,name:count]'"
	}
	return ""
}
