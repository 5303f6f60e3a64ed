package journal_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/billet-go/billet/capi/journal"
)

// Two controllers have read the same object, and only one gets to create.
func Example() {
	ctx, c := context.Background(), fake.NewClientBuilder().Build()
	obj := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	if err := c.Create(ctx, obj); err != nil {
		log.Fatal(err)
	}
	ours, theirs := journal.New(c, obj), journal.New(c, obj.DeepCopy())

	// billet makes these calls, when a journal is given to it in a request.
	fmt.Println(ours.Save(ctx, "about to create"))
	fmt.Println(apierrors.IsConflict(theirs.Save(ctx, "so am I")))
	// Output:
	// <nil>
	// true
}
