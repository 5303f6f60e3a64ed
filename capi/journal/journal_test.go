package journal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/billet-go/billet/capi/journal"
)

func stored(t *testing.T) (client.Client, *corev1.Pod) {
	c, pod := fake.NewClientBuilder().Build(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "m"}}
	require.NoError(t, c.Create(t.Context(), pod))
	return c, pod
}

func live(t *testing.T, c client.Client, pod *corev1.Pod) *corev1.Pod {
	got := &corev1.Pod{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(pod), got))
	return got
}

func TestSaveWritesOnlyTheAnnotation(t *testing.T) {
	c, pod := stored(t)
	pod.Spec.NodeName = "not saved, and not lost"
	j := journal.New(c, pod)
	require.NoError(t, j.Save(t.Context(), "one"))
	require.NoError(t, j.Save(t.Context(), "two"))

	assert.Equal(t, "two", j.Load())
	assert.Equal(t, map[string]string{"billet.infrastructure.cluster.x-k8s.io/journal": "two"}, live(t, c, pod).Annotations)
	assert.Empty(t, live(t, c, pod).Spec.NodeName)
	assert.NotEmpty(t, pod.Spec.NodeName)
	assert.NoError(t, c.Update(t.Context(), pod))
}

func TestSaveFailsAfterAChangeThatMatters(t *testing.T) {
	for name, change := range map[string]func(*corev1.Pod){
		"another save": func(p *corev1.Pod) { p.Annotations = map[string]string{journal.Annotation: "theirs"} },
		"a pause":      func(p *corev1.Pod) { p.Annotations = map[string]string{"cluster.x-k8s.io/paused": ""} },
		"a new spec":   func(p *corev1.Pod) { p.Generation++ },
	} {
		t.Run(name, func(t *testing.T) {
			c, pod := stored(t)
			theirs := live(t, c, pod)
			change(theirs)
			require.NoError(t, c.Update(t.Context(), theirs))

			j := journal.New(c, pod)
			assert.True(t, apierrors.IsConflict(j.Save(t.Context(), "ours")))
			assert.Empty(t, j.Load())
			assert.Equal(t, theirs.Annotations, live(t, c, pod).Annotations)
		})
	}
}

func TestSaveGetsPastALabelAndKeepsIt(t *testing.T) {
	c, pod := stored(t)
	theirs := live(t, c, pod)
	theirs.Labels, theirs.Finalizers = map[string]string{"pool": "a"}, []string{"example.com/theirs"}
	require.NoError(t, c.Update(t.Context(), theirs))

	require.NoError(t, journal.New(c, pod).Save(t.Context(), "ours"))
	require.NoError(t, c.Update(t.Context(), pod))
	got := live(t, c, pod)
	assert.Equal(t, "ours", got.Annotations[journal.Annotation])
	assert.Equal(t, theirs.Labels, got.Labels)
	assert.Equal(t, theirs.Finalizers, got.Finalizers)
}

func TestPredicate(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		passes bool
	}{
		"journal":    {func(p *corev1.Pod) { p.Annotations = map[string]string{journal.Annotation: "x"} }, false},
		"status":     {func(p *corev1.Pod) { p.Status.Message = "x" }, false},
		"finalizer":  {func(p *corev1.Pod) { p.Finalizers = []string{"x"} }, false},
		"resync":     {func(p *corev1.Pod) { p.ResourceVersion = "1" }, true},
		"spec":       {func(p *corev1.Pod) { p.Generation++ }, true},
		"recreated":  {func(p *corev1.Pod) { p.UID = "x" }, true},
		"annotation": {func(p *corev1.Pod) { p.Annotations = map[string]string{journal.Annotation: "x", "y": ""} }, true},
		"label":      {func(p *corev1.Pod) { p.Labels = map[string]string{"x": ""} }, true},
		"owner":      {func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Name: "x"}} }, true},
	} {
		before, after := &corev1.Pod{}, &corev1.Pod{}
		before.ResourceVersion, after.ResourceVersion = "1", "2"
		c.change(after)
		assert.Equal(t, c.passes, journal.Predicate().Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after}), name)
	}
}
