package outcome_test

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/capi/outcome"
	"github.com/billet-go/billet/machine"
)

func Example() {
	// What an Ensure returned.
	status := machine.Status{Machine: machine.Machine{State: machine.Pending}, RequeueAfter: 30 * time.Second}
	err := error(billet.Errorf(billet.ErrNoCapacity, "no reservation is free"))

	var conditions []metav1.Condition
	outcome.SetConditions(&conditions, 1, status, err)
	result, err := outcome.Result(status, err)

	for _, c := range conditions {
		fmt.Println(c.Type, c.Status, c.Reason, c.Message)
	}
	fmt.Println(result.RequeueAfter, err)
	// Output:
	// Ready False NoCapacity no reservation is free
	// Synced False NoCapacity no reservation is free
	// 30s <nil>
}
