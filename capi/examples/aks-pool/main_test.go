//go:build integration

package main

import (
	"context"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/capi/internal/testenv"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/machine"
)

func TestHeadersReachAKSAndCannotChange(t *testing.T) {
	sim := azuretest.New(nil)
	aks, err := azure.New(azuretest.SubscriptionID, sim.Credential(), &azure.Options{Client: sim.ClientOptions(), CacheLifetime: time.Second})
	require.NoError(t, err)
	env, err := testenv.Start(testenv.Options{Providers: []testenv.Provider{{
		Name: "aks-pool", AddToScheme: runtime.SchemeBuilder{addToScheme},
		CRDs: []string{"config"}, Webhooks: "config/manifests.yaml",
		Setup: func(_ context.Context, mgr ctrl.Manager) error { return setup(mgr, aks) },
	}}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })

	ctx, namespace := t.Context(), env.Namespace(t)
	sample, err := os.ReadFile("sample.yaml")
	require.NoError(t, err)
	require.NoError(t, env.ApplyYAML(ctx, namespace, sample))
	cluster := &AKSCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "aks1"}}
	pool := &AKSPool{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gpu"}}
	patch := func(obj client.Object, json string) error {
		return env.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(json)))
	}
	testenv.Eventually(t, "both run", func(t *assert.CollectT) {
		require.NoError(t, env.Get(ctx, client.ObjectKeyFromObject(cluster), cluster))
		require.NoError(t, env.Get(ctx, client.ObjectKeyFromObject(pool), pool))
		assert.Equal(t, machine.Running, cluster.Status.State, cluster.Status)
		assert.Equal(t, machine.Running, pool.Status.State, pool.Status)
	})

	require.NoError(t, patch(pool, `{"metadata": {"annotations": {"note": "any other may change"}}, "spec": {"count": 2}}`))
	testenv.Eventually(t, "each PUT has its own object's header, and nothing else has any", func(t *assert.CollectT) {
		var got []string
		for _, r := range sim.Requests() {
			sent := []string{r.Method, path.Base(r.Path)}
			for _, name := range []string{"EnableACRTeleport", "UseGPUDedicatedVHD"} {
				for _, value := range r.Header[name] {
					sent = append(sent, name+"="+value)
				}
			}
			if len(sent) > 2 || r.Method == http.MethodPut {
				got = append(got, strings.Join(sent, " "))
			}
		}
		assert.Subset(t, []string{"PUT aks1 EnableACRTeleport=true", "PUT gpu UseGPUDedicatedVHD=true"}, got)
		assert.Contains(t, got, "PUT aks1 EnableACRTeleport=true")
		last := ""
		for _, r := range sim.Requests() {
			if r.Method == http.MethodPut {
				last = r.Body
			}
		}
		assert.Contains(t, last, `"count":2`)
	})

	for obj, name := range map[client.Object]string{cluster: "EnableACRTeleport", pool: "UseGPUDedicatedVHD"} {
		annotate := func(name, value string) error {
			return patch(obj, `{"metadata": {"annotations": {"`+headers.AnnotationPrefix+name+`": `+value+`}}}`)
		}
		assert.ErrorContains(t, annotate(name, `"false"`), name+"]: cannot be changed")
		assert.ErrorContains(t, annotate(name, `null`), name+"]: cannot be removed")
		assert.ErrorContains(t, annotate("Other", `"1"`), "Other]: cannot be added")
	}
	assert.ErrorContains(t, patch(pool, `{"spec": {"cluster": {"name": "aks2"}}}`), "spec.cluster: is immutable")
	bad := &AKSPool{Spec: pool.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: "bad", Annotations: map[string]string{headers.AnnotationPrefix + "Authorization": "x"},
	}}
	assert.ErrorContains(t, env.Create(ctx, bad), "custom-header-Authorization")

	for _, obj := range []client.Object{pool, cluster} {
		require.NoError(t, env.Delete(ctx, obj))
		testenv.Eventually(t, obj.GetName()+" goes", func(t *assert.CollectT) {
			assert.True(t, apierrors.IsNotFound(env.Get(ctx, client.ObjectKeyFromObject(obj), obj)))
		})
	}
	assert.Empty(t, sim.Resources())
}
