package main

import (
	"cmp"
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/capi/journal"
	"github.com/billet-go/billet/capi/outcome"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/machine"
)

// +kubebuilder:rbac:groups=aks.example.com,resources=aksclusters;akspools,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=aks.example.com,resources=aksclusters/status;akspools/status,verbs=update

const finalizer = "aks.example.com/billet"

// manage gives a kind its controller and its webhook together, so that headers are
// guarded on the very objects that they are read from.
func manage[T resource[T]](mgr ctrl.Manager, aks *azure.Provisioner, kind T) error {
	c := mgr.GetClient()
	return errors.Join(
		ctrl.NewWebhookManagedBy(mgr, kind).WithValidator(validator[T]{}).Complete(),
		ctrl.NewControllerManagedBy(mgr).For(kind, builder.WithPredicates(journal.Predicate())).
			Complete(reconcile.AsReconciler(c, reconciler[T]{c, aks})),
	)
}

type reconciler[T resource[T]] struct {
	client client.Client
	aks    *azure.Provisioner
}

func (r reconciler[T]) Reconcile(ctx context.Context, obj T) (ctrl.Result, error) {
	var (
		status azure.Status
		err    error
	)
	switch {
	case obj.GetDeletionTimestamp().IsZero():
		status, err = r.ensure(ctx, obj)
	case !controllerutil.ContainsFinalizer(obj, finalizer):
		return ctrl.Result{}, nil
	default:
		if status, err = obj.delete(ctx, r.aks, journal.New(r.client, obj)); status.State == machine.Gone {
			controllerutil.RemoveFinalizer(obj, finalizer)
			return ctrl.Result{}, r.client.Update(ctx, obj)
		}
	}

	result := machine.Status{Machine: machine.Machine{State: status.State, Reason: status.Reason}, RequeueAfter: status.RequeueAfter}
	obj.status().State = cmp.Or(status.State, obj.status().State)
	outcome.SetConditions(&obj.status().Conditions, obj.GetGeneration(), result, err)
	if err := r.client.Status().Update(ctx, obj); err != nil {
		return ctrl.Result{}, err
	}
	return outcome.Result(result, err)
}

func (r reconciler[T]) ensure(ctx context.Context, obj T) (azure.Status, error) {
	set, err := headers.FromAnnotations(obj.GetAnnotations())
	if err != nil {
		return azure.Status{}, err
	}
	if controllerutil.AddFinalizer(obj, finalizer) {
		if err := r.client.Update(ctx, obj); err != nil {
			return azure.Status{}, err
		}
	}
	return obj.ensure(ctx, r.aks, set, journal.New(r.client, obj))
}
