package main

import (
	"context"
	"time"

	"github.com/billet-go/billet/machine"
)

// These two work on any cloud that has a driver.

func ensure[S any](ctx context.Context, machines *machine.Provisioner[S], req machine.Request[S]) (status machine.Status, err error) {
	err = reconcile(ctx, func() (time.Duration, error) {
		status, err = machines.Ensure(ctx, req)
		return status.RequeueAfter, err
	})
	return status, err
}

func remove[S any](ctx context.Context, machines *machine.Provisioner[S], requests ...machine.Request[S]) error {
	for _, req := range requests {
		err := reconcile(ctx, func() (time.Duration, error) {
			status, err := machines.Delete(ctx, req.Key, req.Journal)
			return status.RequeueAfter, err
		})
		if err != nil {
			return err
		}
	}
	_, err := machines.Flavors().Prune(ctx, owner)
	return err
}
