package metal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/billet-go/billet/internal/field"
	"github.com/billet-go/billet/machine"
)

const anywhere = "any"

// dataCentre is the form of every facility code but the legacy ones: its metro's
// code and a number.
var dataCentre = regexp.MustCompile(`^([a-z]{2})[0-9]{1,2}$`)

// metroOf returns the metro of a facility, or "" if it is unknown.
func metroOf(facility string) string {
	switch facility = strings.ToLower(facility); facility {
	case anywhere:
		return anywhere
	case "iad1", "iad2":
		return "dc"
	case "dfw1", "dfw2":
		return "da"
	case "sjc1":
		return "sv"
	case "ams1":
		return "am"
	case "ewr1":
		return "ny"
	}
	if m := dataCentre.FindStringSubmatch(facility); m != nil {
		return m[1]
	}
	return ""
}

// metroFor returns the metro in which to buy a device for l. Metal has stopped
// taking orders by facility, so facilities stand for their metro.
func metroFor(l machine.Location) (string, error) {
	var errs field.Errors
	metro := strings.ToLower(l.Region)
	if metro == anywhere && len(l.Zones) > 0 {
		metro = ""
	}
	if metro == "" && slices.ContainsFunc(l.Zones, func(zone string) bool { return metroOf(zone) == anywhere }) {
		return anywhere, nil
	}
	named := metro != ""
	for i, zone := range l.Zones {
		switch here := metroOf(zone); {
		case here == "" && !named:
			errs.Add(field.Index("zones", i), "%s is not a known facility; name its metro as well", field.Quote(zone))
		case here == "" || here == anywhere:
		case metro == "":
			metro = here
		case here != metro:
			errs.Add(field.Index("zones", i), "%s is in metro %s, not %s; a device that is not reserved is bought in one metro", zone, here, metro)
		}
	}
	if !named && len(l.Zones) == 0 {
		errs.Add("region", `is required for a device that is not reserved: a metro such as "da", or "any"`)
	}
	return metro, errs.Err()
}
