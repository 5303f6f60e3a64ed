package reservation_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/reservation"
)

func policy(t *testing.T, text string) reservation.Policy {
	t.Helper()
	var p reservation.Policy
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &p), text)
	return p
}

func TestOrderAppliesTheDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"{}":                                     "[ondemand]",
		"hardwareReservationIDs: []":             "[ondemand]",
		"hardwareReservationIDs: ''":             "[ondemand]",
		"hardwareReservationIDs: [a]":            "[reserved]",
		"hardwareReservationIDs: next-available": "[reserved]",
		"strategy: [spot, reserved, ondemand]":   "[spot reserved ondemand]",
	} {
		p := policy(t, text)
		assert.NoError(t, p.Validate(), text)
		assert.Equal(t, want, fmt.Sprint(p.Order()), text)
	}
}

func TestInputAsPeopleWriteIt(t *testing.T) {
	clean := policy(t, "strategy: [reserved, ondemand]\nhardwareReservationIDs: [ab, cd]")
	for _, text := range []string{
		"strategy: reserved,ondemand\nhardwareReservationIDs: ab,cd,",
		"strategy: ' Reserved , On-Demand '\nhardwareReservationIDs: ' AB, cd, ab'",
		"strategy: [RESERVED, OnDemand]\nhardwareReservationIDs: ['ab, CD', ' cd', '']",
		"\uFEFF# a comment\r\nstrategy:\r\n- reserved\r\n- on_demand\r\nhardwareReservationIDs: [ab, cd] # ours\r\n",
	} {
		assert.Equal(t, clean, policy(t, text), text)
	}
}

func TestATypoNeverBecomesOnDemand(t *testing.T) {
	for text, want := range map[string]string{
		"strategy: reservd":                                   `strategy[0]: must be "reserved", "ondemand" or "spot", not "reservd"`,
		"strategy: reserved ondemand":                         `strategy[0]: must be`,
		"strategy: ','":                                       `strategy[0]: must be`,
		"strategy: [reserved, reserved]":                      `strategy[1]: repeats "reserved"`,
		"hardwareReservationIDs: ','":                         "hardwareReservationIDs[0]: is empty",
		"hardwareReservationIDs: [null]":                      "hardwareReservationIDs[0]: is empty",
		"hardwareReservationIDs: ab cd":                       `hardwareReservationIDs[0]: must be one ID, not "ab cd"`,
		"{strategy: ondemand, hardwareReservationIDs: a}":     "hardwareReservationIDs: would never be used",
		"{strategy: 'reserved,ondemand', fallbackAfter: 20}":  `fallbackAfter: must be a duration such as "20m"`,
		"{strategy: 'reserved,ondemand', fallbackAfter: -1m}": "fallbackAfter: must be a duration",
		"{strategy: 'ondemand,reserved', fallbackAfter: 20m}": "fallbackAfter: has no effect",
		"hardwareReservationIDs: " + strings.Repeat("a", 513): "the limit is 512",
	} {
		err := policy(t, text).Validate()
		assert.ErrorIs(t, err, billet.ErrInvalid, text)
		assert.ErrorContains(t, err, want)
	}

	for _, text := range []string{"hardwareReservationIDs: [0123]", "hardwareReservationIDs: 1e10", "strategy: {a: b}"} {
		assert.ErrorContains(t, yaml.Unmarshal([]byte(text), new(reservation.Policy)), "must be text", text)
	}
	assert.EqualError(t, reservation.Policy{HardwareReservationIDs: make([]string, 4097)}.Validate(),
		"hardwareReservationIDs: has 4097 IDs; the limit is 4096")
}

func TestAnInlinedPolicyKeepsItsSiblings(t *testing.T) {
	var spec struct {
		reservation.Policy
		OS string `json:"os"`
	}
	require.NoError(t, json.Unmarshal([]byte(`{"strategy":"reserved","os":"debian"}`), &spec))
	out, err := json.Marshal(spec)
	require.NoError(t, err)
	assert.JSONEq(t, `{"strategy":["reserved"],"os":"debian"}`, string(out))
}

func TestValidateUpdateGoesByMeaning(t *testing.T) {
	old := reservation.Policy{HardwareReservationIDs: reservation.IDs{"B", "a"}}
	assert.NoError(t, policy(t, "{strategy: reserved, hardwareReservationIDs: 'a,b', fallbackAfter: 0s}").ValidateUpdate(old))
	assert.EqualError(t, policy(t, "{strategy: 'reserved,spot', fallbackAfter: 1m}").ValidateUpdate(old),
		"strategy: is immutable; hardwareReservationIDs: is immutable; fallbackAfter: is immutable")
}

func FuzzPolicy(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"strategy":"reserved, On-Demand","fallbackAfter":"20m"}`, `{"hardwareReservationIDs":["A,b,",""]}`,
		`{"hardwareReservationIDs":","}`, `{"strategy":[1,null]}`, `{"hardwareReservationIDs":"next-available"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p, again reservation.Policy
		if json.Unmarshal([]byte(text), &p) != nil {
			return
		}
		canonical, err := json.Marshal(p)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(canonical, &again))
		require.Equal(t, p, again)
		if p.Validate() == nil && len(p.HardwareReservationIDs) > 0 {
			require.True(t, p.Allows(reservation.Target{Strategy: reservation.Reserved, ReservationID: p.HardwareReservationIDs[0]}))
		}
	})
}
