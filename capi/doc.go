// Package capi is the root of billet's reference Cluster API provider, and has no
// code. The provider is a module of its own, so that the library needs nothing of
// Kubernetes.
//
// Package api/v1alpha1 has its kinds. Packages journal and outcome serve any
// controller that embeds billet. Command cmd/manager runs it.
package capi
