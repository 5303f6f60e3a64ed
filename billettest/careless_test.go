package billettest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
)

type (
	driver = machine.Driver[metal.Settings]
	launch = machine.Launch[metal.Settings]
)

// retrying sends its create again when it gets no clear answer.
type retrying struct{ driver }

func (d retrying) Create(ctx context.Context, l launch) (machine.Machine, error) {
	m, err := d.driver.Create(ctx, l)
	if errors.Is(err, billet.ErrOutcomeUnknown) {
		return d.driver.Create(ctx, l)
	}
	return m, err
}

// misnaming calls an unknown outcome something else.
type misnaming struct {
	driver
	kind billet.Kind
}

func (d misnaming) Create(ctx context.Context, l launch) (machine.Machine, error) {
	m, err := d.driver.Create(ctx, l)
	if errors.Is(err, billet.ErrOutcomeUnknown) {
		return m, d.kind
	}
	return m, err
}

// unmarking writes no marks, though it says that it did.
type unmarking struct{ driver }

func (d unmarking) Create(ctx context.Context, l launch) (machine.Machine, error) {
	marks := l.Marks
	l.Marks = nil
	m, err := d.driver.Create(ctx, l)
	m.Tags = marks
	return m, err
}

// trusting takes whatever a listing returns to carry the mark, on a cloud that
// ignores the filter.
type trusting struct{ driver }

func (d trusting) Find(ctx context.Context, mark string) ([]machine.Machine, int, error) {
	found, pages, err := d.driver.Find(ctx, "every-device")
	for i := range found {
		found[i].Tags = append(found[i].Tags, mark)
	}
	return found, pages, err
}

// hasty calls a machine gone when it cannot read it.
type hasty struct{ driver }

func (d hasty) Get(ctx context.Context, id string) (machine.Machine, error) {
	m, err := d.driver.Get(ctx, id)
	if err != nil {
		return m, billet.ErrNotFound
	}
	return m, nil
}

func harness(t *testing.T, spoil func(driver) driver) billettest.Harness[*metaltest.Simulator, metal.Settings] {
	return billettest.Harness[*metaltest.Simulator, metal.Settings]{
		NewCloud: func() *metaltest.Simulator {
			sim := metaltest.New(nil)
			sim.AddReservations(metaltest.Reservation{})
			return sim
		},
		NewDriver: func(sim *metaltest.Simulator) driver {
			cloud, err := metal.New(sim.Client(), metaltest.ProjectID, nil)
			require.NoError(t, err)
			return spoil(cloud)
		},
		Spec:     machine.Spec{Flavor: flavor.Spec{Name: "c3.small.x86"}, Location: machine.Location{Region: "da"}},
		Settings: metal.Settings{OS: "ubuntu_24_04", Tags: []string{"every-device"}},
		Reserved: 1,
	}
}

func TestTheSuiteCatchesACarelessDriver(t *testing.T) {
	require.NoError(t, billettest.CheckDriver(t, harness(t, func(d driver) driver { return d })))
	for want, spoil := range map[string]func(driver) driver{
		"a create must never be sent twice":                   func(d driver) driver { return retrying{d} },
		"it reported no capacity, which the cloud never said": func(d driver) driver { return misnaming{d, billet.ErrNoCapacity} },
		`it made a machine, but reported "unavailable"`:       func(d driver) driver { return misnaming{d, billet.ErrUnavailable} },
		"with its name, flavor, marks and provider ID":        func(d driver) driver { return unmarking{d} },
		"but the driver shows it on":                          func(d driver) driver { return trusting{d} },
		"must fail with a kind that proves nothing":           func(d driver) driver { return hasty{d} },
	} {
		assert.ErrorContains(t, billettest.CheckDriver(t, harness(t, spoil)), want)
	}
}

func TestTheSweepCatchesACarelessDriver(t *testing.T) {
	for _, c := range []struct {
		want  string
		spoil func(driver) driver
	}{
		{`1 too many: device named "node-2"`, func(d driver) driver { return retrying{d} }},
		{`1 too many: device with "c3.small.x86 on demand"`, func(d driver) driver { return misnaming{d, billet.ErrNoCapacity} }},
		{"with no fault", func(d driver) driver { return unmarking{d} }},
	} {
		_, err := billettest.SweepDriver(t, harness(t, c.spoil))
		assert.ErrorContains(t, err, c.want)
	}
}
