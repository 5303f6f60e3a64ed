package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
)

func Example() {
	main()
	// Output:
	// first reconcile: outcome unknown
	// second reconcile: acme://vm-1 large Running
	// VMs in the cloud: 1
}

func TestDriver(t *testing.T) {
	harness := billettest.Harness[*acme, settings]{
		NewCloud:  newAcme,
		NewDriver: func(a *acme) machine.Driver[settings] { return driver{a.HTTPClient(), "https://acme.invalid"} },
		Spec:      machine.Spec{Flavor: flavor.Spec{Name: "small"}},
		Settings:  settings{Image: "debian"},
	}
	require.NoError(t, billettest.CheckDriver(t, harness))

	report, err := billettest.SweepDriver(t, harness)
	require.NoError(t, err)
	t.Log(report)
}
