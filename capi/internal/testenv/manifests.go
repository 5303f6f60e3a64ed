package testenv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Decode returns the objects of a YAML stream.
func Decode(manifest []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) == 0 {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

// ApplyYAML does what kubectl apply --server-side -n namespace does.
func (e *Env) ApplyYAML(ctx context.Context, namespace string, manifest []byte) error {
	objects, err := Decode(manifest)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		err := e.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership)
		if err != nil {
			return err
		}
	}
	return nil
}

// readCRDs labels the CRDs as a release and clusterctl init would.
func readCRDs(paths []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	opts := envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&opts); err != nil {
		return nil, err
	}
	for _, crd := range opts.CRDs {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
		metav1.SetMetaDataLabel(&crd.ObjectMeta, clusterctlv1.ClusterctlLabel, "")
		if contract := clusterv1.GroupVersion.String(); crd.Labels[contract] == "" {
			metav1.SetMetaDataLabel(&crd.ObjectMeta, contract, crd.Spec.Versions[0].Name)
		}
	}
	return opts.CRDs, nil
}

// installWebhooks points the configurations in a file at a new loopback port.
func (e *Env) installWebhooks(name, path string) (*envtest.WebhookInstallOptions, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	hooks := &envtest.WebhookInstallOptions{Paths: []string{path}, LocalServingHost: "127.0.0.1", MaxTime: Patience}
	e.stops = append(e.stops, hooks.Cleanup)
	if err := hooks.PrepWithoutInstalling(); err != nil {
		return nil, err
	}
	// Every provider's file has the same two names.
	for _, c := range hooks.MutatingWebhooks {
		c.Name = name
	}
	for _, c := range hooks.ValidatingWebhooks {
		c.Name = name
	}
	return hooks, hooks.Install(e.Config)
}

func webhookServer(hooks *envtest.WebhookInstallOptions) webhook.Server {
	return webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir})
}
