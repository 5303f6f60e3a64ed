// Package journal keeps billet's journal in an annotation of a Kubernetes object.
//
// An annotation survives clusterctl move, which drops the status, and is saved under
// the API server's optimistic lock. Make a journal with [New] in each reconcile, and
// filter the controller's events with [Predicate].
package journal

import (
	"context"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/billet-go/billet"
)

// Annotation is the key that the record is stored under.
const Annotation = "billet.infrastructure.cluster.x-k8s.io/journal"

// New returns the journal of obj, which must have been read from the API server or a
// cache. It needs the rights to get and patch obj.
//
// A save writes only the annotation. It brings the metadata of obj up to date, so
// that later writes do not conflict with it, and leaves the rest of obj alone. It
// fails with the API server's conflict if the spec or any annotation has changed
// since obj was read.
func New(c client.Client, obj client.Object) billet.Journal {
	return &annotation{client: c, obj: obj}
}

type annotation struct {
	client client.Client
	obj    client.Object
}

func (a *annotation) Load() string {
	return a.obj.GetAnnotations()[Annotation]
}

// Save gets past a write that has no bearing on the machine, such as Cluster API's to
// a label. Giving up there could leave a refused create on record as one that may
// have succeeded, which costs the whole settle time.
func (a *annotation) Save(ctx context.Context, record string) error {
	base := clone(a.obj)
	worthRetrying := func(err error) bool {
		if !apierrors.IsConflict(err) {
			return false
		}
		base = reflect.New(reflect.TypeOf(a.obj).Elem()).Interface().(client.Object)
		base.GetObjectKind().SetGroupVersionKind(a.obj.GetObjectKind().GroupVersionKind())
		return a.client.Get(ctx, client.ObjectKeyFromObject(a.obj), base) == nil &&
			base.GetUID() == a.obj.GetUID() && base.GetGeneration() == a.obj.GetGeneration() &&
			maps.Equal(base.GetAnnotations(), a.obj.GetAnnotations())
	}
	// The waits give a cache time to catch up.
	return retry.OnError(wait.Backoff{Steps: 6, Duration: 10 * time.Millisecond, Factor: 2}, worthRetrying, func() error {
		return a.patch(ctx, base, record)
	})
}

func (a *annotation) patch(ctx context.Context, base client.Object, record string) error {
	annotations := map[string]string{}
	maps.Copy(annotations, base.GetAnnotations())
	annotations[Annotation] = record
	saved := clone(base)
	saved.SetAnnotations(annotations)
	if err := a.client.Patch(ctx, saved, client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	a.obj.SetResourceVersion(saved.GetResourceVersion())
	a.obj.SetAnnotations(saved.GetAnnotations())
	a.obj.SetLabels(saved.GetLabels())
	a.obj.SetFinalizers(saved.GetFinalizers())
	a.obj.SetOwnerReferences(saved.GetOwnerReferences())
	a.obj.SetManagedFields(saved.GetManagedFields())
	return nil
}

func clone(obj client.Object) client.Object {
	return obj.DeepCopyObject().(client.Object)
}

// Predicate drops the updates that a controller causes itself: those to the journal,
// the finalizers and the status. billet saves the journal around each create, so
// without it a create that fails is repeated at once. Periodic resyncs pass.
//
// The kind must have a status subresource, as every Cluster API kind does.
func Predicate() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		return before.GetResourceVersion() == after.GetResourceVersion() ||
			before.GetUID() != after.GetUID() ||
			before.GetGeneration() != after.GetGeneration() ||
			!maps.Equal(before.GetLabels(), after.GetLabels()) ||
			!maps.Equal(otherAnnotations(before), otherAnnotations(after)) ||
			!reflect.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences())
	}}
}

func otherAnnotations(obj client.Object) map[string]string {
	annotations := maps.Clone(obj.GetAnnotations())
	delete(annotations, Annotation)
	return annotations
}
