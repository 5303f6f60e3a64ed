package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/machine"
)

var groupVersion = schema.GroupVersion{Group: "aks.example.com", Version: "v1alpha1"}

func addToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(groupVersion, &AKSCluster{}, &AKSClusterList{}, &AKSPool{}, &AKSPoolList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	return nil
}

// AKSCluster is the managed cluster of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
type AKSCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec AKSClusterSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// AKSClusterSpec describes a cluster.
type AKSClusterSpec struct {
	// ResourceGroup must exist, and cannot change.
	// +kubebuilder:validation:MinLength=1
	ResourceGroup string `json:"resourceGroup"`

	azure.ClusterSpec `json:",inline"`
}

// AKSPool is a node pool. Its name in AKS is the object's, shortened if need be.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
type AKSPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec AKSPoolSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// AKSPoolSpec describes a pool.
type AKSPoolSpec struct {
	// Cluster is any AKS cluster, such as an AKSCluster's. It cannot change.
	Cluster azure.ClusterRef `json:"cluster"`

	azure.PoolSpec `json:",inline"`
}

// Status is what the controller last found.
type Status struct {
	State machine.State `json:"state,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AKSClusterList is a list of AKSClusters.
//
// +kubebuilder:object:root=true
type AKSClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []AKSCluster `json:"items"`
}

// AKSPoolList is a list of AKSPools.
//
// +kubebuilder:object:root=true
type AKSPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []AKSPool `json:"items"`
}
