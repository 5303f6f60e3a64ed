package controller

import (
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/capi/api/v1alpha1"
	"github.com/billet-go/billet/openstack"
)

// place returns a copy of spec with what the Machine and the cluster decide: the
// failure domain, and for a control plane the server group and the VIP.
func place(spec v1alpha1.BilletMachineSpec, infra *v1alpha1.BilletCluster, owner *clusterv1.Machine) (v1alpha1.BilletMachineSpec, error) {
	spec = *spec.DeepCopy()
	if domain := owner.Spec.FailureDomain; domain != "" {
		if zones := spec.Location.Zones; len(zones) > 0 && !slices.Contains(zones, domain) {
			return spec, &billet.FieldError{Path: "spec.location.zones", Reason: fmt.Sprintf("lacks the Machine's failure domain, %q", domain)}
		}
		spec.Location.Zones = []string{domain}
	}

	settings := spec.OpenStack
	if settings == nil || infra.Spec.OpenStack == nil || !util.IsControlPlaneMachine(owner) {
		return spec, nil
	}
	if needsGroup(infra, owner) {
		if settings.ServerGroupID != "" {
			return spec, &billet.FieldError{
				Path: "spec.openstack.serverGroupID", Reason: "cannot be set, since the BilletCluster has a controlPlaneGroupPolicy",
			}
		}
		settings.ServerGroupID = infra.Status.ServerGroupID
	}
	if vip := (openstack.AddressPair{IPAddress: infra.Spec.OpenStack.ControlPlaneVIP}); vip.IPAddress != "" && len(settings.Networks) > 0 {
		if nic := &settings.Networks[0]; !slices.Contains(nic.AllowedAddressPairs, vip) {
			nic.AllowedAddressPairs = append(nic.AllowedAddressPairs, vip)
		}
	}
	return spec, nil
}

func needsGroup(infra *v1alpha1.BilletCluster, owner *clusterv1.Machine) bool {
	return groupPolicy(infra) != "" && util.IsControlPlaneMachine(owner)
}

func groupPolicy(infra *v1alpha1.BilletCluster) openstack.GroupPolicy {
	if infra.Spec.OpenStack == nil {
		return ""
	}
	return infra.Spec.OpenStack.ControlPlaneGroupPolicy
}
