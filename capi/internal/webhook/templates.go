package webhook

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/topology"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/billet-go/billet/capi/api/v1alpha1"
	"github.com/billet-go/billet/capi/journal"
)

const notInTemplates = "cannot be set in a template, since no two objects may share it"

func createMachineTemplate(_ context.Context, t *v1alpha1.BilletMachineTemplate) problems {
	return machineTemplate(t, checkMachine(t.Spec.Template.Spec))
}

func updateMachineTemplate(ctx context.Context, old, t *v1alpha1.BilletMachineTemplate) problems {
	if isTopologyDryRun(ctx, t) {
		return createMachineTemplate(ctx, t)
	}
	return machineTemplate(t, compareMachines(old.Spec.Template.Spec, t.Spec.Template.Spec))
}

func machineTemplate(t *v1alpha1.BilletMachineTemplate, p problems) problems {
	if t.Spec.Template.Spec.ProviderID != "" {
		p.add("spec.providerID", notInTemplates)
	}
	if _, ok := t.Spec.Template.ObjectMeta.Annotations[journal.Annotation]; ok {
		p.add("metadata.annotations["+journal.Annotation+"]", notInTemplates)
	}
	return inTemplate(t.Spec.Template.ObjectMeta, p)
}

func createClusterTemplate(_ context.Context, t *v1alpha1.BilletClusterTemplate) problems {
	p := checkCluster(t.Spec.Template.Spec)
	if t.Spec.Template.Spec.OwnerID != "" {
		p.add("spec.ownerID", notInTemplates)
	}
	return inTemplate(t.Spec.Template.ObjectMeta, p)
}

func updateClusterTemplate(ctx context.Context, old, t *v1alpha1.BilletClusterTemplate) problems {
	p := createClusterTemplate(ctx, t)
	p.immutable("spec.template.spec", isTopologyDryRun(ctx, t) || equality.Semantic.DeepEqual(old.Spec.Template.Spec, t.Spec.Template.Spec))
	return p
}

// inTemplate moves the problems of an object to where they are in its template.
func inTemplate(meta clusterv1.ObjectMeta, p problems) problems {
	for _, e := range p {
		e.Field = "spec.template." + e.Field
	}
	return append(p, meta.Validate(field.NewPath("spec", "template", "metadata"))...)
}

// isTopologyDryRun reports whether the topology controller is asking what a change
// would do. It then makes a new template; a refusal would wedge the Cluster.
func isTopologyDryRun(ctx context.Context, obj client.Object) bool {
	req, err := admission.RequestFromContext(ctx)
	return err == nil && topology.IsDryRunRequest(req, obj)
}
