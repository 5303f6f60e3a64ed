package standin

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// Server is what a guest learns from its cloud.
type Server struct {
	ID, Hostname, UserData string
}

// Guest is a server's user data, as cloud-init reads it.
type Guest struct {
	// Files holds each file's content by its path.
	Files map[string]string
	// Commands are those to run, in order.
	Commands []string
	// KubeadmConfig is the file that kubeadm init or kubeadm join is given.
	KubeadmConfig string

	// first is set on the machine that runs kubeadm init.
	first bool
	// clusterConfig is that machine's ClusterConfiguration.
	clusterConfig string
	node          nodeConfig
}

// nodeConfig is part of kubeadm's InitConfiguration or JoinConfiguration.
type nodeConfig struct {
	Kind             string
	NodeRegistration struct {
		Name             string
		Taints           []corev1.Taint
		KubeletExtraArgs []struct{ Name, Value string }
	}
	Discovery struct {
		BootstrapToken struct{ APIServerEndpoint, Token string }
	}
	ControlPlane *struct{}
}

func readGuest(server Server) (*Guest, error) {
	if !strings.HasPrefix(server.UserData, "## template: jinja\n") {
		return nil, errors.New("the user data is no template, so cloud-init would fill nothing in")
	}
	data := strings.NewReplacer("{{ v1.instance_id }}", server.ID, "{{ v1.local_hostname }}", server.Hostname).Replace(server.UserData)
	if _, rest, ok := strings.Cut(data, "{{"); ok {
		return nil, fmt.Errorf("the user data has an unknown expression at %.40q", rest)
	}
	var config struct {
		Files    []struct{ Path, Content string } `json:"write_files"`
		Commands []string                         `json:"runcmd"`
	}
	if err := yaml.Unmarshal([]byte(data), &config); err != nil {
		return nil, err
	}
	g := &Guest{Files: map[string]string{}, Commands: config.Commands}
	for _, f := range config.Files {
		g.Files[f.Path] = f.Content
	}
	if g.KubeadmConfig, g.first = g.Files["/run/kubeadm/kubeadm.yaml"]; !g.first {
		g.KubeadmConfig = g.Files["/run/kubeadm/kubeadm-join-config.yaml"]
	}
	for document := range strings.SplitSeq(g.KubeadmConfig, "---\n") {
		var node nodeConfig
		if err := yaml.Unmarshal([]byte(document), &node); err != nil {
			return nil, err
		}
		switch node.Kind {
		case "ClusterConfiguration":
			g.clusterConfig = document
		case "InitConfiguration", "JoinConfiguration":
			g.node = node
		}
	}
	if g.name() == "" {
		return nil, errors.New("the user data names no node")
	}
	return g, nil
}

func (g *Guest) name() string { return g.node.NodeRegistration.Name }

func (g *Guest) controlPlane() bool { return g.first || g.node.ControlPlane != nil }

// KubeletFlag returns the value of a flag that kubeadm would give the kubelet.
func (g *Guest) KubeletFlag(name string) string {
	for _, arg := range g.node.NodeRegistration.KubeletExtraArgs {
		if arg.Name == name {
			return arg.Value
		}
	}
	return ""
}

// authority returns a CA of the files under /etc/kubernetes/pki.
func (g *Guest) authority(name string) authority {
	path := "/etc/kubernetes/pki/" + name
	return authority{Cert: []byte(g.Files[path+".crt"]), Key: []byte(g.Files[path+".key"])}
}
