apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: BilletMachineTemplate
metadata:
  name: billet-control-plane
spec:
  template:
    spec:
      flavor: {name: set-by-the-class}
      openstack:
        image: set-by-the-class
        networks: [{network: set-by-the-class}]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: billet-control-plane
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          controllerManager:
            extraArgs:
              - {name: cloud-provider, value: external}
        # These three are copied from the workers.
        initConfiguration: {nodeRegistration: {}}
        joinConfiguration: {nodeRegistration: {}}
        files: []
        # On the first machine admin.conf has no rights until kubeadm has reached the API
        # server through the VIP, so kube-vip borrows super-admin.conf until then.
        preKubeadmCommands:
          - sysctl --load /etc/sysctl.d/90-billet.conf
          - "if [ -f /run/kubeadm/kubeadm.yaml ]; then sed -i 's,path: /etc/kubernetes/admin,path: /etc/kubernetes/super-admin,' /etc/kubernetes/manifests/kube-vip.yaml; fi"
        postKubeadmCommands:
          - sed -i 's,/super-admin,/admin,' /etc/kubernetes/manifests/kube-vip.yaml
