package standin

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

var staticPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// register makes a ready Node, and on a control-plane machine its ready static pods.
func (c *Cluster) register(ctx context.Context, n *node) error {
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name()},
		Spec:       corev1.NodeSpec{ProviderID: n.KubeletFlag("provider-id"), Taints: n.node.NodeRegistration.Taints},
		Status: corev1.NodeStatus{
			NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: n.version},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{
				KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(c.kubelet.Listener.Addr().(*net.TCPAddr).Port)},
			},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
				{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
			},
		},
	}
	if n.controlPlane() {
		object.Labels = map[string]string{controlPlaneRole: ""}
		object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule})
		for _, component := range staticPods {
			if err := c.mirrorPod(ctx, component, n.name()); err != nil {
				return err
			}
		}
	}
	_, err := c.api.CoreV1().Nodes().Create(ctx, object, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

func (c *Cluster) mirrorPod(ctx context.Context, component, node string) error {
	pods := c.api.CoreV1().Pods(metav1.NamespaceSystem)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:        component + "-" + node,
			Labels:      map[string]string{"tier": "control-plane", "component": component},
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: component}, // a drain leaves it
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: component, Image: component}}},
	}
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	pod.Status = corev1.PodStatus{
		Phase:      corev1.PodRunning,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// portForward is all of the kubelet's API that Cluster API uses: it is how the
// control-plane provider reaches etcd and reads the API server's certificate.
func (c *Cluster) portForward(w http.ResponseWriter, r *http.Request) {
	address, ok := c.podAddress(strings.TrimPrefix(r.URL.Path, "/portForward/kube-system/"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return // it has replied
	}
	backend, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer backend.Close()
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
			go pipe(stream, backend, replied)
			go pipe(backend, stream, replied)
		}
		return nil
	})
	if conn != nil {
		defer conn.Close()
		<-conn.CloseChan()
	}
}

func pipe(to io.WriteCloser, from io.Reader, start <-chan struct{}) {
	<-start
	_, _ = io.Copy(to, from) // either end may hang up
	to.Close()
}

func (c *Cluster) podAddress(pod string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		switch {
		case n.etcd == nil:
		case pod == "etcd-"+n.name():
			return n.etcd.secure, true
		case pod == "kube-apiserver-"+n.name():
			return c.Endpoint.String(), true
		}
	}
	return "", false
}
