- op: add
  path: /spec/controlPlane
  value:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: billet-control-plane}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: BilletMachineTemplate, name: billet-control-plane}

- op: add
  path: /spec/variables/-
  value:
    name: controlPlaneFlavor
    required: false
    schema:
      openAPIV3Schema:
        description: The flavor of control-plane machines. kubeadm wants 2 CPUs.
        type: object
        # These two are copied from workerFlavor.
        properties: {}
        x-kubernetes-validations: []
        default: {name: m1.medium}
- op: add
  path: /spec/variables/-
  value:
    name: controlPlaneAddress
    required: true
    schema:
      openAPIV3Schema:
        description: Where the API server is. It cannot change.
        type: object
        required: [vip]
        properties:
          vip:
            description: A free address on the machines' network, which kube-vip holds.
            type: string
            format: ipv4
            maxLength: 15
          host:
            description: The endpoint for clients and nodes, if that is not the VIP but leads to it.
            type: string
            maxLength: 253
            default: ""
          port:
            description: The endpoint's port. The VIP's own is always 6443.
            type: integer
            minimum: 1
            maximum: 65535
            default: 6443
        x-kubernetes-validations:
          - {rule: self == oldSelf, message: cannot change}
          - {rule: "self.port == 6443 || !(self.host in ['', self.vip])", message: needs a host for any port but 6443}

# The patch "servers" gives every machine its image and network.
- {op: test, path: /spec/patches/1/name, value: servers}
- {op: add, path: /spec/patches/1/definitions/0/selector/matchResources/controlPlane, value: true}

- op: add
  path: /spec/patches/-
  value:
    name: control-plane
    definitions:
      - selector:
          apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
          kind: BilletClusterTemplate
          matchResources: {infrastructureCluster: true}
        jsonPatches:
          - {op: add, path: /spec/template/spec/openstack/controlPlaneVIP, valueFrom: {variable: controlPlaneAddress.vip}}
          - op: add
            path: /spec/template/spec/controlPlaneEndpoint
            valueFrom:
              template: |
                host: {{ or .controlPlaneAddress.host .controlPlaneAddress.vip | toJson }}
                port: {{ .controlPlaneAddress.port }}
      - selector:
          apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
          kind: BilletMachineTemplate
          matchResources: {controlPlane: true}
        jsonPatches:
          - {op: add, path: /spec/template/spec/flavor, valueFrom: {variable: controlPlaneFlavor}}
      - selector:
          apiVersion: controlplane.cluster.x-k8s.io/v1beta2
          kind: KubeadmControlPlaneTemplate
          matchResources: {controlPlane: true}
        jsonPatches:
          - op: add
            path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer
            valueFrom:
              template: "certSANs: [{{ .controlPlaneAddress.vip }}]"
          # kube-vip reaches its own machine's API server as "kubernetes". A kubelet applies
          # no hostAliases until the cloud controller has given its node an address.
          - op: add
            path: /spec/template/spec/kubeadmConfigSpec/files/-
            value:
              path: /etc/kube-vip.hosts
              content: |
                127.0.0.1 localhost kubernetes
          - op: add
            path: /spec/template/spec/kubeadmConfigSpec/files/-
            valueFrom:
              template: |
                path: /etc/kubernetes/manifests/kube-vip.yaml
                content: |
                  apiVersion: v1
                  kind: Pod
                  metadata:
                    name: kube-vip
                    namespace: kube-system
                  spec:
                    hostNetwork: true
                    priorityClassName: system-node-critical
                    containers:
                      - name: kube-vip
                        image: ghcr.io/kube-vip/kube-vip:v1.0.4
                        args: [manager]
                        env:
                          - {name: address, value: "{{ .controlPlaneAddress.vip }}"}
                          - {name: port, value: "6443"}
                          - {name: vip_subnet, value: "32"}
                          - {name: vip_arp, value: "true"}
                          - {name: vip_leaderelection, value: "true"}
                          - {name: cp_enable, value: "true"}
                          - {name: cp_namespace, value: kube-system}
                        securityContext:
                          capabilities:
                            add: [NET_ADMIN, NET_RAW]
                        volumeMounts:
                          - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
                          - {name: hosts, mountPath: /etc/hosts, readOnly: true}
                    volumes:
                      - name: kubeconfig
                        hostPath: {path: /etc/kubernetes/admin.conf, type: File}
                      - name: hosts
                        hostPath: {path: /etc/kube-vip.hosts, type: File}
- op: add
  path: /spec/patches/-
  value:
    name: control-plane-dns
    enabledIf: "{{ if .dnsServers }}true{{ end }}"
    definitions:
      - selector:
          apiVersion: controlplane.cluster.x-k8s.io/v1beta2
          kind: KubeadmControlPlaneTemplate
          matchResources: {controlPlane: true}
        jsonPatches:
          # The file is copied from the patch "dns".
          - {op: add, path: /spec/template/spec/kubeadmConfigSpec/files/-, valueFrom: {}}
          - {op: add, path: /spec/template/spec/kubeadmConfigSpec/preKubeadmCommands/0, value: systemctl restart systemd-resolved}
