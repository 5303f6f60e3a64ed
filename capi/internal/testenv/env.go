// Package testenv runs a management cluster on loopback, for integration tests: a real
// API server and etcd, Cluster API's own controllers and webhooks in this process, and
// billet's manager under its own RBAC role.
//
// Start one [Env] in TestMain, and give each test a namespace of its own. Logs go to
// a file, whose path is printed.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/billet-go/billet/capi/internal/manager"
)

// Options adjusts an [Env]. The zero value runs Cluster API's core and billet.
type Options struct {
	// Providers are run beside them, such as the kubeadm ones.
	Providers []Provider
	// GarbageCollector runs Kubernetes' own, and its namespace controller. It needs
	// kube-controller-manager among the binaries.
	GarbageCollector bool
	// ManagerArgs are flags for billet's manager, after those that shorten its waits.
	ManagerArgs []string
}

// Env is a running management cluster.
type Env struct {
	// Client is an admin, and has no cache.
	client.Client
	// Config is the admin's, and Kubeconfig the path of a file that holds it.
	Config     *rest.Config
	Kubeconfig string
	// Assets is the folder of kube-apiserver and etcd.
	Assets string
	// Server is the API server and its etcd.
	Server *envtest.Environment
	// Manager is billet's.
	Manager *Manager

	dir   string
	stops []func() error
}

// Start returns an Env once all its webhooks answer.
func Start(opts Options) (_ *Env, err error) {
	e := &Env{}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Stop())
		}
	}()
	if err := prepareProcess(); err != nil {
		return nil, err
	}
	providers := append([]Provider{core()}, opts.Providers...)
	if err := e.startServer(providers); err != nil {
		return nil, fmt.Errorf("start the API server: %w", err)
	}
	for _, p := range providers {
		if err := e.startProvider(p); err != nil {
			return nil, fmt.Errorf("start %s: %w", p.Name, err)
		}
	}
	if opts.GarbageCollector {
		if err := e.startGarbageCollector(); err != nil {
			return nil, fmt.Errorf("start the garbage collector: %w", err)
		}
	}
	if e.Manager, err = e.installManager(opts.ManagerArgs); err != nil {
		return nil, fmt.Errorf("install the manager: %w", err)
	}
	return e, e.Manager.Start()
}

// Stop ends all that e started.
func (e *Env) Stop() error {
	var errs []error
	for _, stop := range slices.Backward(e.stops) {
		errs = append(errs, stop())
	}
	e.stops = nil
	return errors.Join(errs...)
}

func (e *Env) startServer(providers []Provider) (err error) {
	if e.dir, err = os.MkdirTemp("", "billet-capi-"); err != nil {
		return err
	}
	e.stops = append(e.stops, func() error { return os.RemoveAll(e.dir) })
	if e.Assets, err = output(Path("../hack/capi/assets.sh")); err != nil {
		return err
	}
	scheme, err := manager.NewScheme()
	if err != nil {
		return err
	}
	crdPaths := []string{Path("config/crd/bases")}
	for _, p := range providers {
		if err := p.AddToScheme.AddToScheme(scheme); err != nil {
			return err
		}
		crdPaths = append(crdPaths, p.CRDs...)
	}
	crds, err := readCRDs(crdPaths)
	if err != nil {
		return err
	}
	// With an empty scheme, envtest sets up no conversion webhooks.
	e.Server = &envtest.Environment{BinaryAssetsDirectory: e.Assets, CRDs: crds, Scheme: runtime.NewScheme(), UseExistingCluster: new(false)}
	e.Server.ControlPlaneStartTimeout, e.Server.ControlPlaneStopTimeout, e.Server.CRDInstallOptions.MaxTime = Patience, Patience, Patience
	if e.Config, err = e.Server.Start(); err != nil {
		return err
	}
	e.stops = append(e.stops, e.Server.Stop)
	e.Kubeconfig = filepath.Join(e.dir, "kubeconfig")
	if err := os.WriteFile(e.Kubeconfig, e.Server.KubeConfig, 0o600); err != nil {
		return err
	}
	e.Client, err = client.New(e.Config, client.Options{Scheme: scheme})
	return err
}

// A Provider is a manager that runs in this process as an admin, with a webhook
// server of its own.
type Provider struct {
	// Name is unique within an Env.
	Name        string
	AddToScheme runtime.SchemeBuilder
	// CRDs are files or folders. Only each CRD's storage version is served, and one
	// with no contract label gets it.
	CRDs []string
	// Webhooks is a file of webhook configurations, if there are any.
	Webhooks string
	// Configure, if set, adjusts the manager's options. id is unique in the process,
	// as Cluster API wants the names of its informers.
	Configure func(opts *ctrl.Options, id string)
	// Setup, if set, adds the controllers and webhooks.
	Setup func(ctx context.Context, mgr ctrl.Manager) error
}

func (e *Env) startProvider(p Provider) error {
	if p.Setup == nil {
		return nil
	}
	opts := ctrl.Options{
		Scheme:     e.Scheme(),
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 4},
	}
	var hooks *envtest.WebhookInstallOptions
	if p.Webhooks != "" {
		var err error
		if hooks, err = e.installWebhooks(p.Name, p.Webhooks); err != nil {
			return err
		}
		opts.WebhookServer = webhookServer(hooks)
	}
	if p.Configure != nil {
		p.Configure(&opts, p.Name+"-"+filepath.Base(e.dir))
	}
	mgr, err := ctrl.NewManager(e.Config, opts)
	if err != nil {
		return err
	}
	run := background(func(ctx context.Context) error {
		if err := p.Setup(ctx, mgr); err != nil {
			return err
		}
		return mgr.Start(ctx)
	})
	e.stops = append(e.stops, run.stop)
	return run.await(func() error {
		select {
		case <-mgr.Elected():
		default:
			return errors.New("the manager has not started")
		}
		if hooks == nil {
			return nil
		}
		return opts.WebhookServer.StartedChecker()(nil)
	})
}

var logFile = sync.OnceValues(func() (*os.File, error) {
	file, err := os.CreateTemp("", "billet-capi-*.log")
	if err == nil {
		fmt.Fprintln(os.Stderr, "controller logs are in", file.Name())
	}
	return file, err
})
