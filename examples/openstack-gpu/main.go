// Command openstack-gpu shows a GPU flavor that lives and dies with its workers: it
// creates the flavor, boots the workers on it, deletes them, and prunes it.
//
//	go run ./examples/openstack-gpu                                    on the simulator
//	go run ./examples/openstack-gpu -cloud admin                       one credential for both jobs
//	go run ./examples/openstack-gpu -cloud tenant -flavor-admin admin  one for each
//	go run ./examples/openstack-gpu -cloud tenant -match               an existing flavor, no admin
//
// Clouds are named as in your clouds.yaml. It tears down also after a failure or an
// interrupt. If it is killed, run it again: it finds its servers by their marks.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// patience bounds the boots, and then the teardown.
const patience = 20 * time.Minute

type config struct {
	cloud, flavorAdmin, owner, gpu, image, network string
	workers                                        uint
	match                                          bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends it at once
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func parse(args []string) (c config, err error) {
	flags := flag.NewFlagSet("openstack-gpu", flag.ExitOnError)
	flags.StringVar(&c.cloud, "cloud", "", "the cloud in clouds.yaml that boots the workers (default: a simulator)")
	flags.StringVar(&c.flavorAdmin, "flavor-admin", "", "the cloud in clouds.yaml that makes the flavor (default: the same)")
	flags.BoolVar(&c.match, "match", false, "take an existing flavor, which needs no admin")
	flags.StringVar(&c.owner, "owner", "gpu-example", "whose the workers and the flavor are")
	flags.StringVar(&c.gpu, "gpu", "a100", "the PCI alias of the GPU")
	flags.StringVar(&c.image, "image", "node-image", "the image's name or ID")
	flags.StringVar(&c.network, "network", "shared", "the network's name or ID")
	flags.UintVar(&c.workers, "workers", 2, "how many workers to boot")
	switch err := flags.Parse(args); {
	case err != nil:
		return c, err
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q; a cloud is named with -cloud", flags.Arg(0))
	case c.flavorAdmin != "" && (c.cloud == "" || c.match):
		return c, errors.New("-flavor-admin needs -cloud, and has no use with -match")
	}
	return c, nil
}

func run(ctx context.Context, args []string, out io.Writer) error {
	c, err := parse(args)
	if err != nil {
		return err
	}
	cloud, err := connect(ctx, c)
	if err != nil {
		return err
	}
	opts := &machine.Options{}
	if c.cloud == "" {
		opts.CacheLifetime = 30 * time.Millisecond // the simulator boots at once
	}
	machines := machine.NewProvisioner(cloud, opts)

	// Every worker describes the same flavor, so they share one.
	workers := make([]openstack.Request, c.workers)
	for i := range workers {
		workers[i] = openstack.Request{
			Key:      billet.Key{Owner: billet.Owner(c.owner), Name: fmt.Sprintf("%s-%d", c.owner, i)},
			Spec:     machine.Spec{Flavor: flavor.Spec{VCPUs: 1, MemoryMiB: 2048, RootDiskGiB: 20, GPU: flavor.GPU{Model: c.gpu, Count: 1}}},
			Settings: openstack.Settings{Image: c.image, Networks: []openstack.NIC{{Network: c.network}}},
			Journal:  &billet.MemoryJournal{},
		}
	}
	ctx = billet.WithObserver(ctx, func(e billet.Event) {
		if e.Type == billet.EventFlavorCreated || e.Type == billet.EventFlavorDeleted {
			_, _ = fmt.Fprintf(out, "%s: %s\n", e.Type, e.ID)
		}
	})

	bootErr := reconcile(ctx, workers, out, machine.Running, machines.Ensure)
	ctx = context.WithoutCancel(ctx)
	deleteErr := reconcile(ctx, workers, out, machine.Gone, func(ctx context.Context, w openstack.Request) (machine.Status, error) {
		return machines.Delete(ctx, w.Key, w.Journal)
	})
	_, pruneErr := machines.Flavors().Prune(ctx, billet.Owner(c.owner))
	return errors.Join(bootErr, deleteErr, pruneErr)
}

func connect(ctx context.Context, c config) (*openstack.Cloud, error) {
	sim := openstacktest.New(nil)
	logIn := func(name string, simulated openstacktest.User) (openstack.Clients, error) {
		if name == "" {
			return sim.Clients(simulated), nil
		}
		credential, err := openstack.LoadCloudsYAML(&openstack.CredentialOptions{Cloud: name})
		if err != nil {
			return openstack.Clients{}, err
		}
		return credential.Connect(ctx, nil)
	}
	tenant, err := logIn(c.cloud, openstacktest.Tenant)
	if err != nil {
		return nil, err
	}
	if c.match {
		return openstack.New(tenant, nil)
	}
	admin, err := logIn(cmp.Or(c.flavorAdmin, c.cloud), openstacktest.Admin)
	if err != nil {
		return nil, err
	}
	return openstack.New(tenant, &openstack.Options{FlavorAdmin: admin.Compute})
}

// reconcile repeats step for each worker until it is in the wanted state, or cannot
// get there. A controller's work queue does this.
func reconcile(
	ctx context.Context, workers []openstack.Request, out io.Writer, want machine.State,
	step func(context.Context, openstack.Request) (machine.Status, error),
) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var errs []error
	for len(workers) > 0 {
		var (
			waiting []openstack.Request
			wait    time.Duration
		)
		for _, w := range workers {
			status, err := step(ctx, w)
			switch {
			case err == nil && status.State == machine.Running && want == machine.Running:
				_, _ = fmt.Fprintf(out, "%s: running on %s, as %s\n", w.Key.Name, status.Flavor, status.ProviderID)
			case err == nil && status.State == want:
				_, _ = fmt.Fprintf(out, "%s: gone\n", w.Key.Name)
			case status.RequeueAfter > 0 && (err == nil || passing(err)):
				waiting, wait = append(waiting, w), max(wait, status.RequeueAfter)
			case err == nil:
				errs = append(errs, fmt.Errorf("%s: %s: %s", w.Key.Name, status.State, status.Reason))
			default:
				errs = append(errs, fmt.Errorf("%s: %w", w.Key.Name, err))
			}
		}
		if workers = waiting; len(workers) == 0 {
			break
		}
		select {
		case <-ctx.Done():
			return errors.Join(append(errs, fmt.Errorf("stopped waiting for %d workers: %w", len(workers), ctx.Err()))...)
		case <-time.After(wait):
		}
	}
	return errors.Join(errs...)
}

// passing reports whether err is likely to go away with no one's help.
func passing(err error) bool {
	kind := billet.KindOf(err)
	return kind == billet.ErrUnavailable || kind == billet.ErrThrottled || kind == billet.ErrOutcomeUnknown
}
