// Aks-pool is a short controller and webhook for AKS clusters and node pools. An
// annotation infrastructure.cluster.x-k8s.io/custom-header-NAME on either becomes the
// header NAME on its writes to AKS, and cannot be changed afterwards.
//
// It signs in as the service principal of the AZURE_* variables. Its CRDs, role and
// webhook configuration are in config, and sample.yaml uses them.
//
// +kubebuilder:object:generate=true
// +groupName=aks.example.com
// +versionName=v1alpha1
package main

import (
	"errors"
	"flag"
	"log"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/billet-go/billet/azure"
)

func main() {
	subscription := flag.String("subscription", "", "ID of the Azure subscription")
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(*subscription); err != nil {
		log.Fatal(err)
	}
}

func run(subscription string) error {
	credential, err := azidentity.NewEnvironmentCredential(nil)
	if err != nil {
		return err
	}
	aks, err := azure.New(subscription, credential, nil)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Scheme: runtime.NewScheme()})
	if err != nil {
		return err
	}
	if err := errors.Join(addToScheme(mgr.GetScheme()), setup(mgr, aks)); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func setup(mgr ctrl.Manager, aks *azure.Provisioner) error {
	return errors.Join(manage(mgr, aks, &AKSCluster{}), manage(mgr, aks, &AKSPool{}))
}
