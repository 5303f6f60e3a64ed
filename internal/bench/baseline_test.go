package bench

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/equinix/equinix-sdk-go/services/metalv1"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// The baseline is the usual way to use each SDK, written here for comparison. It
// is no other project's code. It keeps a machine's ID once it has one, reads the
// machine by that ID on each reconcile, and waits out a 429 where it stands.

// plainSDK returns the baseline's process.
func plainSDK(get func(ctx context.Context, id string) error, obtain func(ctx context.Context, name string) (string, error)) func() reconciler {
	var ids sync.Map
	return func() reconciler {
		return func(ctx context.Context, i int) (bool, time.Duration, error) {
			if id, ok := ids.Load(i); ok {
				return true, 0, get(ctx, id.(string))
			}
			id, err := obtain(ctx, key(i).Name)
			if err == nil {
				ids.Store(i, id)
			}
			return err == nil, 0, err
		}
	}
}

// baseline looks the machine up by its tag, then tries each reservation ID in order.
func (f metalFleet) baseline() fleet {
	api := f.sim.Client().DevicesApi
	f.start = plainSDK(func(ctx context.Context, id string) error {
		_, err := patientMetal(api.FindDeviceById(ctx, id).Execute)
		return err
	}, func(ctx context.Context, name string) (string, error) {
		found, err := patientMetal(api.FindProjectDevices(ctx, metaltest.ProjectID).Tag(name).Execute)
		if err != nil {
			return "", err
		}
		if len(found.Devices) > 0 {
			return found.Devices[0].GetId(), nil
		}
		for _, id := range f.ids {
			device, err := patientMetal(api.CreateDevice(ctx, metaltest.ProjectID).CreateDeviceRequest(metalv1.CreateDeviceRequest{
				DeviceCreateInMetroInput: &metalv1.DeviceCreateInMetroInput{
					Hostname: &name, Tags: []string{name}, Plan: plan, Metro: metro, OperatingSystem: "ubuntu_24_04", HardwareReservationId: &id,
				},
			}).Execute)
			if err == nil {
				return device.GetId(), nil
			}
		}
		return "", errors.New("every reservation is taken")
	})
	return f.fleet
}

func patientMetal[T any](execute func() (T, *http.Response, error)) (T, error) {
	for {
		result, resp, err := execute() //nolint:bodyclose // the SDK has read and closed it
		if resp == nil || resp.StatusCode != http.StatusTooManyRequests {
			return result, err
		}
		time.Sleep(time.Second)
	}
}

// baseline looks up the server, and a ready-made flavor, the image and the network
// by name, then boots.
func (f openStackFleet) baseline() fleet {
	c := f.sim.Clients(openstacktest.Tenant)
	c.Compute.Microversion = "2.61"
	c.Compute.RetryBackoffFunc = func(context.Context, *gophercloud.ErrUnexpectedResponseCode, error, uint) error {
		time.Sleep(time.Second)
		return nil
	}
	f.start = plainSDK(func(ctx context.Context, id string) error {
		return servers.Get(ctx, c.Compute, id).Err
	}, func(ctx context.Context, name string) (string, error) {
		found, err1 := all(ctx, servers.List(c.Compute, servers.ListOpts{Name: "^" + name + "$"}), servers.ExtractServers)
		sizes, err2 := all(ctx, flavors.ListDetail(c.Compute, nil), flavors.ExtractFlavors)
		disks, err3 := all(ctx, images.List(c.Image, images.ListOpts{Name: image}), images.ExtractImages)
		nets, err4 := all(ctx, networks.List(c.Network, networks.ListOpts{Name: "shared"}), networks.ExtractNetworks)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return "", err
		}
		if len(found) > 0 {
			return found[0].ID, nil
		}
		size := sizes[slices.IndexFunc(sizes, func(f flavors.Flavor) bool { return f.Name == "gpu.a100" })]
		server, err := servers.Create(ctx, c.Compute, servers.CreateOpts{
			Name: name, FlavorRef: size.ID, ImageRef: disks[0].ID, Networks: []servers.Network{{UUID: nets[0].ID}},
		}, nil).Extract()
		if err != nil {
			return "", err
		}
		return server.ID, nil
	})
	return f.fleet
}

func all[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) (items []T, err error) {
	err = pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		some, err := extract(page)
		items = append(items, some...)
		return true, err
	})
	return items, err
}
