//go:build integration

package openstack_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack"
)

const (
	benchServers = 50
	benchWorkers = 10
)

// way is one way to reconcile the server with an index.
type way struct {
	ensure, remove func(ctx context.Context, i int) (requeueAfter time.Duration, err error)
}

// BenchmarkRealCloud counts the requests, and the bytes of their replies, that it
// takes to bring 50 servers up, to reconcile each once more, and to delete them.
func BenchmarkRealCloud(b *testing.B) {
	s := realSite(b)
	for name, build := range map[string]func(*testing.B, site, openstack.Clients, string) way{"billet": withBillet, "plain-sdk": withPlainSDK} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				clients, tap := s.logIn(b, tenant)
				w := build(b, s, clients, "billet-bench-"+strings.ToLower(rand.Text()[:8]))
				phase := func(unit string, reconcile func(context.Context, int) (time.Duration, error)) {
					calls, bytes := len(tap.log), tap.bytes
					var wg sync.WaitGroup
					for worker := range benchWorkers {
						var mine []billettest.Reconciler
						for i := worker; i < benchServers; i += benchWorkers {
							mine = append(mine, func(ctx context.Context) (time.Duration, error) { return reconcile(ctx, i) })
						}
						wg.Go(func() { assert.NoError(b, billettest.Converge(b.Context(), mine...)) })
					}
					wg.Wait()
					b.ReportMetric(float64(len(tap.log)-calls)/benchServers, unit+"-calls/machine")
					b.ReportMetric(float64(tap.bytes-bytes)/benchServers, unit+"-B/machine")
				}
				phase("up", w.ensure)
				time.Sleep(31 * time.Second) // so that billet has to list again
				phase("settled", w.ensure)
				phase("down", w.remove)
			}
		})
	}
}

func withBillet(b *testing.B, s site, clients openstack.Clients, prefix string) way {
	cloud, err := openstack.New(clients, nil)
	require.NoError(b, err)
	machines, reqs := machine.NewProvisioner(cloud, nil), make([]openstack.Request, benchServers)
	for i := range reqs {
		reqs[i] = request(fmt.Sprintf("%s-%d", prefix, i), small())
		reqs[i].Key.Owner, reqs[i].Settings.Image, reqs[i].Settings.Networks[0].Network = billet.Owner(prefix), s.image, s.network
	}
	return way{
		ensure: func(ctx context.Context, i int) (time.Duration, error) {
			status, err := machines.Ensure(ctx, reqs[i])
			if status.State == machine.Failed {
				err = errors.New(status.Reason)
			}
			return status.RequeueAfter, err
		},
		remove: func(ctx context.Context, i int) (time.Duration, error) {
			status, err := machines.Delete(ctx, reqs[i].Key, reqs[i].Journal)
			return status.RequeueAfter, err
		},
	}
}

// withPlainSDK is the baseline, written here: look for the server by name, look up its
// flavor, image and network by name, create it, then GET it on each reconcile. It
// waits as long between reconciles as billet does.
func withPlainSDK(_ *testing.B, s site, clients openstack.Clients, prefix string) way {
	ids := make([]string, benchServers)
	create := func(ctx context.Context, name string) (string, error) {
		old, err := listAll(ctx, servers.List(clients.Compute, servers.ListOpts{Name: "^" + name + "$"}), servers.ExtractServers)
		if err != nil || len(old) > 0 {
			return "", errors.Join(err, errors.New("cannot tell that "+name+" is new"))
		}
		sizes, flavorErr := listAll(ctx, flavors.ListDetail(clients.Compute, nil), flavors.ExtractFlavors)
		image, imageErr := listAll(ctx, images.List(clients.Image, images.ListOpts{Name: s.image}), images.ExtractImages)
		network, networkErr := listAll(ctx, networks.List(clients.Network, networks.ListOpts{Name: s.network}), networks.ExtractNetworks)
		size := slices.IndexFunc(sizes, func(f flavors.Flavor) bool { return f.Name == small().Name })
		if size < 0 || len(image) != 1 || len(network) != 1 {
			return "", errors.Join(flavorErr, imageErr, networkErr, errors.New("a look-up failed"))
		}
		made, err := servers.Create(ctx, clients.Compute, servers.CreateOpts{
			Name: name, FlavorRef: sizes[size].ID, ImageRef: image[0].ID, Networks: []servers.Network{{UUID: network[0].ID}},
		}, nil).Extract()
		if err != nil {
			return "", err
		}
		return made.ID, nil
	}
	return way{
		ensure: func(ctx context.Context, i int) (after time.Duration, err error) {
			if ids[i] == "" {
				if ids[i], err = create(ctx, fmt.Sprintf("%s-%d", prefix, i)); err != nil {
					return 0, err
				}
				return 10 * time.Second, nil
			}
			switch server, err := servers.Get(ctx, clients.Compute, ids[i]).Extract(); {
			case err != nil || server.Status == "ACTIVE":
				return 0, err
			case server.Status == "ERROR":
				return 0, errors.New(server.Fault.Message)
			}
			return 10 * time.Second, nil
		},
		remove: func(ctx context.Context, i int) (time.Duration, error) {
			switch server, err := servers.Get(ctx, clients.Compute, ids[i]).Extract(); {
			case ids[i] == "" || gophercloud.ResponseCodeIs(err, http.StatusNotFound):
				return 0, nil
			case err != nil:
				return 0, err
			case server.TaskState == "deleting":
				return 10 * time.Second, nil
			}
			return 2 * time.Second, servers.Delete(ctx, clients.Compute, ids[i]).ExtractErr()
		},
	}
}

func listAll[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	page, err := pager.AllPages(ctx)
	if err != nil {
		return nil, err
	}
	return extract(page)
}
