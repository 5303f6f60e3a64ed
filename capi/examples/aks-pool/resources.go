package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/headers"
)

// resource is what a cluster and a pool have in common. T is the resource's own type.
type resource[T any] interface {
	client.Object
	status() *Status
	// validate and validateUpdate give paths within the spec.
	validate() error
	validateUpdate(old T) error
	ensure(ctx context.Context, aks *azure.Provisioner, set headers.Set, journal billet.Journal) (azure.Status, error)
	delete(ctx context.Context, aks *azure.Provisioner, journal billet.Journal) (azure.Status, error)
}

// key makes the namespace the owner: unlike a UID, it survives a restore.
func key(obj client.Object, name string) billet.Key {
	return billet.Key{Owner: billet.Owner(obj.GetNamespace()), Name: name}
}

func immutable(path string, same bool) error {
	if same {
		return nil
	}
	return &billet.FieldError{Path: path, Reason: "is immutable"}
}

func (c *AKSCluster) status() *Status { return &c.Status }

func (c *AKSCluster) validate() error { return c.Spec.Validate() }

func (c *AKSCluster) validateUpdate(old *AKSCluster) error {
	return billet.Join(immutable("resourceGroup", c.Spec.ResourceGroup == old.Spec.ResourceGroup), c.Spec.ValidateUpdate(old.Spec.ClusterSpec))
}

func (c *AKSCluster) ensure(ctx context.Context, aks *azure.Provisioner, set headers.Set, journal billet.Journal) (azure.Status, error) {
	status, err := aks.EnsureCluster(ctx, azure.ClusterRequest{
		Key: key(c, c.Name), ResourceGroup: c.Spec.ResourceGroup, Spec: c.Spec.ClusterSpec, Headers: set, Journal: journal,
	})
	return status.Status, err
}

func (c *AKSCluster) delete(ctx context.Context, aks *azure.Provisioner, journal billet.Journal) (azure.Status, error) {
	return aks.DeleteCluster(ctx, c.Spec.ResourceGroup, key(c, c.Name), journal)
}

func (p *AKSPool) status() *Status { return &p.Status }

func (p *AKSPool) key() billet.Key { return key(p, azure.PoolName(p.Name, p.Spec.OS)) }

func (p *AKSPool) validate() error {
	errs := []error{p.Spec.Validate()}
	for _, e := range billet.FieldErrors(p.Spec.Cluster.Validate()) {
		errs = append(errs, &billet.FieldError{Path: "cluster." + e.Path, Reason: e.Reason})
	}
	return billet.Join(errs...)
}

func (p *AKSPool) validateUpdate(old *AKSPool) error {
	return billet.Join(immutable("cluster", p.Spec.Cluster == old.Spec.Cluster), p.Spec.ValidateUpdate(old.Spec.PoolSpec))
}

func (p *AKSPool) ensure(ctx context.Context, aks *azure.Provisioner, set headers.Set, journal billet.Journal) (azure.Status, error) {
	status, err := aks.EnsurePool(ctx, azure.PoolRequest{
		Key: p.key(), Cluster: p.Spec.Cluster, Spec: p.Spec.PoolSpec, Headers: set, Journal: journal,
	})
	return status.Status, err
}

func (p *AKSPool) delete(ctx context.Context, aks *azure.Provisioner, journal billet.Journal) (azure.Status, error) {
	return aks.DeletePool(ctx, p.Spec.Cluster, p.key(), journal)
}
