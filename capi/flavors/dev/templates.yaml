apiVersion: controlplane.cluster.x-k8s.io/v1alpha2
kind: KamajiControlPlaneTemplate
metadata:
  name: billet-control-plane
spec:
  template:
    spec:
      addons:
        coreDNS: {}
        kubeProxy: {}
        # The API server is not on the nodes' network, and reaches them through this.
        konnectivity: {}
      controllerManager:
        extraArgs: [--cloud-provider=external]
      kubelet:
        cgroupfs: systemd
        preferredAddressTypes: [InternalIP, ExternalIP, Hostname]
      network:
        serviceType: LoadBalancer
