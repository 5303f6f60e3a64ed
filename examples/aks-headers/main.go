// Aks-headers creates an AKS node pool with custom headers, updates it and deletes
// it, and shows which requests carried the headers.
//
//	go run ./examples/aks-headers -aks-custom-headers Name=value,Other=value
//	go run ./examples/aks-headers -annotation infrastructure.cluster.x-k8s.io/custom-header-Name=value
//
// It runs on the simulator. With -subscription, -resource-group and -cluster it
// runs on that real cluster instead, as the user of "az login", and the pool's one
// node is billed while it lasts.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/machine"
)

// patience bounds each step. A real pool takes a few minutes.
const patience = 30 * time.Minute

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the clean-up too
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "aks-headers:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	c, err := parseFlags(args, stderr)
	if c == nil {
		return err
	}
	log := &requestLog{out: stdout, set: c.request.Headers}
	aks, err := connect(c, log)
	if err != nil {
		return err
	}
	req := c.request
	ensure := func(ctx context.Context) (azure.Status, error) {
		status, err := aks.EnsurePool(ctx, req)
		return status.Status, err
	}

	log.step("create")
	err = await(ctx, machine.Running, ensure)
	if err == nil {
		log.step("update")
		req.Spec.Labels = map[string]string{"example": "updated"}
		err = await(ctx, machine.Running, ensure)
	}
	if req.Journal.Load() == "" {
		return err // nothing was written
	}
	log.step("delete")
	return billet.Join(err, await(context.WithoutCancel(ctx), machine.Gone, func(ctx context.Context) (azure.Status, error) {
		return aks.DeletePool(ctx, req.Cluster, req.Key, req.Journal)
	}))
}

// connect returns a provisioner whose requests pass through log.
func connect(c *config, log *requestLog) (*azure.Provisioner, error) {
	client := &http.Client{Transport: log}
	if c.subscription == "" {
		sim := azuretest.New(nil)
		sim.AddCluster(c.request.Cluster.ResourceGroup, c.request.Cluster.Name)
		options := sim.ClientOptions()
		log.next, options.Transport = sim.HTTPClient().Transport, client
		return azure.New(azuretest.SubscriptionID, sim.Credential(), &azure.Options{Client: options, CacheLifetime: 30 * time.Millisecond})
	}
	credential, err := azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{Subscription: c.subscription})
	if err != nil {
		return nil, fmt.Errorf("use the Azure CLI's login: %w", err)
	}
	options := &arm.ClientOptions{}
	log.next, options.Transport = http.DefaultTransport, client
	return azure.New(c.subscription, credential, &azure.Options{Client: options})
}

// await reconciles until the pool is in the wanted state. Unlike a controller, it
// gives up on whatever a person has to see to.
func await(ctx context.Context, want machine.State, reconcile func(context.Context) (azure.Status, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		status, err := reconcile(ctx)
		switch {
		case err == nil && status.State == want:
			return nil
		case err == nil && (status.State == machine.Failed || status.RequeueAfter == 0):
			return fmt.Errorf("the pool is %s: %s", status.State, status.Reason)
		case err != nil && !passing(err):
			return err
		}
		select {
		case <-ctx.Done():
			return billet.Join(fmt.Errorf("the pool is not %s yet: %w", want, ctx.Err()), err)
		case <-time.After(status.RequeueAfter):
		}
	}
}

func passing(err error) bool {
	return errors.Is(err, billet.ErrThrottled) || errors.Is(err, billet.ErrUnavailable) || errors.Is(err, billet.ErrOutcomeUnknown)
}
