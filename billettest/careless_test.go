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
	page   = billet.Page[machine.Machine]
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

func (d trusting) Find(ctx context.Context, mark string) (page, error) {
	found, err := d.driver.Find(ctx, "every-device")
	for i := range found.Items {
		found.Items[i].Tags = append(found.Items[i].Tags, mark)
	}
	return found, err
}

// clinging reads its second page under the context of its first.
type clinging struct{ driver }

func (d clinging) Find(ctx context.Context, mark string) (page, error) {
	return page{Next: func(context.Context) (page, error) { return d.driver.Find(ctx, mark) }}, nil
}

// advancing has a pager that moves on with every call, as most SDKs' do.
type advancing struct{ driver }

func (d advancing) Find(ctx context.Context, mark string) (page, error) {
	rest, err := d.driver.Find(ctx, mark)
	return page{Next: func(context.Context) (next page, _ error) {
		next, rest = rest, page{}
		return next, nil
	}}, err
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
		"must work under the context that it is given":        func(d driver) driver { return clinging{d} },
		"must read the same page each time":                   func(d driver) driver { return advancing{d} },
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
