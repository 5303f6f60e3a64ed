package testenv

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/billet-go/billet/capi/internal/manager"
)

// ManagerNamespace is where the manager runs, and finds the flavor admin's Secret.
const ManagerNamespace = "billet-system"

// Manager is billet's manager, with the rights that config/rbac gives it. Its webhooks
// stop with it.
type Manager struct {
	// Config is that of its service account.
	Config *rest.Config

	args            []string
	health, metrics string
	run             *task
}

func (e *Env) installManager(args []string) (*Manager, error) {
	for _, name := range []string{"manager/namespace.yaml", "rbac/role.yaml", "rbac/account.yaml"} {
		manifest, err := os.ReadFile(Path("config/" + name))
		if err != nil {
			return nil, err
		}
		if err := e.ApplyYAML(context.Background(), "", manifest); err != nil {
			return nil, err
		}
	}
	user, err := e.Server.AddUser(envtest.User{Name: "system:serviceaccount:" + ManagerNamespace + ":billet-manager"}, e.Config)
	if err != nil {
		return nil, err
	}
	hooks, err := e.installWebhooks("billet", Path("config/webhook/manifests.yaml"))
	if err != nil {
		return nil, err
	}
	m := &Manager{Config: user.Config(), args: append([]string{
		"--leader-elect", "--manager-namespace=" + ManagerNamespace, "--cache-lifetime=3s", "--settle-time=30s", "--insecure-diagnostics",
		"--webhook-addr=" + net.JoinHostPort(hooks.LocalServingHost, strconv.Itoa(hooks.LocalServingPort)),
		"--webhook-cert-dir=" + hooks.LocalServingCertDir,
	}, args...)}
	e.stops = append(e.stops, m.Stop)
	return m, nil
}

// Start starts a manager that remembers nothing, with further flags for this run, and
// returns once it is ready.
func (m *Manager) Start(args ...string) (err error) {
	if m.health, err = FreeAddress(); err != nil {
		return err
	}
	if m.metrics, err = FreeAddress(); err != nil {
		return err
	}
	var opts manager.Options
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	opts.AddFlags(flags)
	if err := flags.Parse(slices.Concat(m.args, []string{"--health-addr=" + m.health, "--diagnostics-address=" + m.metrics}, args)); err != nil {
		return err
	}
	m.run = background(func(ctx context.Context) error { return manager.Run(ctx, m.Config, opts) })
	return m.run.await(func() error {
		_, err := get("http://" + m.health + "/readyz")
		return err
	})
}

// Stop cuts short whatever the manager is doing, and returns once it has ended.
func (m *Manager) Stop() error {
	run := m.run
	if m.run = nil; run == nil {
		return nil
	}
	return run.stop()
}

// Metrics returns what Prometheus would scrape.
func (m *Manager) Metrics() (string, error) {
	return get("http://" + m.metrics + "/metrics")
}

func get(url string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s: %s", url, reply.Status, body)
	}
	return string(body), err
}
