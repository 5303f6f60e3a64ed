package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Patience bounds every wait. It is long, since a busy machine is no failure.
const Patience = 3 * time.Minute

const tick = 200 * time.Millisecond

// prepareProcess sets the globals that Cluster API and controller-runtime go by.
var prepareProcess = sync.OnceValue(func() error {
	file, err := logFile()
	if err != nil {
		return err
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(file, nil))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	return feature.MutableGates.SetFromMap(map[string]bool{string(feature.ClusterTopology): true})
})

// moduleDir has no links in it, so that paths match the Makefile's targets.
var moduleDir = sync.OnceValues(func() (string, error) {
	dir, err := output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/billet-go/billet/capi")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
})

// Path returns the absolute path of a file of this module. It panics if the go command
// cannot find that.
func Path(name string) string {
	dir, err := moduleDir()
	if err != nil {
		panic(err)
	}
	return filepath.Join(dir, name)
}

var clusterAPIDir = sync.OnceValues(func() (string, error) {
	return output("go", "-C", Path("."), "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api")
})

// ClusterAPIPath returns the absolute path of a file of Cluster API's module. It panics
// if the go command cannot find that.
func ClusterAPIPath(name string) string {
	dir, err := clusterAPIDir()
	if err != nil {
		panic(err)
	}
	return filepath.Join(dir, name)
}

func output(name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", name, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// FreeAddress returns a loopback host and port that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// task is work that goes on until it is stopped.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func background(work func(context.Context) error) *task {
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = work(ctx)
	}()
	return t
}

func (t *task) stop() error {
	t.cancel()
	<-t.done
	return t.err
}

// await returns once ready returns nil, or the task has ended.
func (t *task) await(ready func() error) error {
	deadline := time.After(Patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-t.done:
			return errors.Join(t.err, err)
		case <-deadline:
			return err
		case <-time.After(tick):
		}
	}
}

func (e *Env) startGarbageCollector() error {
	ctx, cancel := context.WithCancel(context.Background())
	e.stops = append(e.stops, func() error { cancel(); return nil })
	cmd := exec.CommandContext(ctx, filepath.Join(e.Assets, "kube-controller-manager"), "--kubeconfig", e.Kubeconfig,
		"--controllers=garbage-collector-controller,namespace-controller", "--secure-port=0", "--leader-elect=false")
	cmd.Stderr, _ = logFile() // prepareProcess has opened it
	if err := cmd.Start(); err != nil {
		return err
	}
	e.stops = append(e.stops, func() error {
		cancel()
		_ = cmd.Wait() // it was killed
		return nil
	})
	return nil
}
