package openstack_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

const (
	owner billet.Owner = "cluster"

	admin  = openstacktest.Admin
	tenant = openstacktest.Tenant
	nobody = openstacktest.User("")
)

type provisioner = machine.Provisioner[openstack.Settings]

func small() flavor.Spec { return flavor.Spec{Name: "m1.small"} }

func gpu() flavor.Spec {
	return flavor.Spec{VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20, GPU: flavor.GPU{Model: "a100", Count: 1}}
}

func basic() openstack.Settings {
	return openstack.Settings{Image: "node-image", Networks: []openstack.NIC{{Network: "shared"}}}
}

// withPort needs a port of billet's own.
func withPort() openstack.Settings {
	s := basic()
	s.Networks[0].AllowedAddressPairs = []openstack.AddressPair{{IPAddress: "10.6.255.1"}}
	return s
}

// roomy has hosts with GPUs for any number of servers.
func roomy() []openstacktest.Host {
	return []openstacktest.Host{{Name: "big", GPUs: map[string]int{"a100": 1 << 20}}}
}

func request(name string, spec flavor.Spec) openstack.Request {
	return openstack.Request{
		Key: billet.Key{Owner: owner, Name: name}, Spec: machine.Spec{Flavor: spec}, Settings: basic(), Journal: &billet.MemoryJournal{},
	}
}

// connect returns a fresh Cloud of the tenant, whose flavor admin may be nobody.
func connect(tb testing.TB, sim *openstacktest.Simulator, flavorAdmin openstacktest.User, adjust ...func(*openstack.Options)) *openstack.Cloud {
	tb.Helper()
	opts := &openstack.Options{}
	if flavorAdmin != nobody {
		opts.FlavorAdmin = sim.Clients(flavorAdmin).Compute
	}
	for _, f := range adjust {
		f(opts)
	}
	cloud, err := openstack.New(sim.Clients(tenant), opts)
	require.NoError(tb, err)
	return cloud
}

// settle reconciles req until it needs no more, or has an error.
func settle(ctx context.Context, machines *provisioner, req openstack.Request) (status machine.Status, err error) {
	err = billettest.Converge(ctx, func(ctx context.Context) (time.Duration, error) {
		if status, err = machines.Ensure(ctx, req); err != nil {
			return 0, err
		}
		return status.RequeueAfter, nil
	})
	return status, err
}

func boot(t *testing.T, machines *provisioner, req openstack.Request) machine.Status {
	t.Helper()
	status, err := settle(t.Context(), machines, req)
	require.NoError(t, err)
	require.Equal(t, machine.Running, status.State, status.Reason)
	return status
}

func remove(t *testing.T, machines *provisioner, reqs ...openstack.Request) {
	t.Helper()
	var all []billettest.Reconciler
	for _, req := range reqs {
		all = append(all, func(ctx context.Context) (time.Duration, error) {
			status, err := machines.Delete(ctx, req.Key, req.Journal)
			return status.RequeueAfter, err
		})
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Minute) // it also serves clean-ups
	defer cancel()
	require.NoError(t, billettest.Converge(ctx, all...))
}

// kinds returns the kind of each thing that the simulator holds.
func kinds(sim *openstacktest.Simulator) []string {
	var all []string
	for _, r := range sim.Resources() {
		all = append(all, r.Kind)
	}
	return all
}

// sent returns the requests since the first n, as "METHOD last-part-of-path".
func sent(sim *openstacktest.Simulator, n int) []string {
	var lines []string
	for _, r := range sim.Requests()[n:] {
		last := r.Path[strings.LastIndex(strings.TrimSuffix(r.Path, "/"), "/")+1:]
		if strings.HasPrefix(last, "billet-v1-") {
			last = "FLAVOR"
		}
		lines = append(lines, r.Method+" "+last)
	}
	return lines
}

// lastPost returns the latest POST to a path that ends in suffix.
func lastPost(t *testing.T, sim *openstacktest.Simulator, suffix string) billettest.Request {
	t.Helper()
	for _, r := range slices.Backward(sim.Requests()) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, suffix) {
			return r
		}
	}
	require.FailNow(t, "no POST to "+suffix)
	return billettest.Request{}
}

func paths(err error) []string {
	var all []string
	for _, f := range billet.FieldErrors(err) {
		all = append(all, f.Path)
	}
	return all
}
