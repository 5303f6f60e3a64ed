package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// clusterChanges passes what these controllers wait for in a Cluster, whose status
// changes all the time.
func clusterChanges() builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*clusterv1.Cluster), e.ObjectNew.(*clusterv1.Cluster)
		return isTrue(before.Spec.Paused) != isTrue(after.Spec.Paused) || provisioned(before) != provisioned(after) ||
			before.Spec.InfrastructureRef != after.Spec.InfrastructureRef
	}})
}

func provisioned(cluster *clusterv1.Cluster) bool {
	return isTrue(cluster.Status.Initialization.InfrastructureProvisioned)
}

func isTrue(b *bool) bool { return b != nil && *b }

// siblings returns a handler that queues the objects, of the kind that list holds, in
// the same cluster as the one that changed.
func (b *base) siblings(list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []ctrl.Request {
		return b.requests(ctx, list, obj)
	})
}

func (b *base) requests(ctx context.Context, list client.ObjectList, changed client.Object) []ctrl.Request {
	name := clusterName(changed)
	if _, ok := changed.(*clusterv1.Cluster); ok {
		name = changed.GetName()
	}
	list = list.DeepCopyObject().(client.ObjectList)
	if err := b.client.List(ctx, list, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the objects of a cluster", "cluster", name)
		return nil
	}
	var requests []ctrl.Request
	_ = meta.EachListItem(list, func(item runtime.Object) error { // it fails only if this does
		if obj := item.(client.Object); name != "" && clusterName(obj) == name {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
		}
		return nil
	})
	return requests
}
