// Command custom-cloud adds a fourth cloud to billet: the made-up Acme. The
// driver is in driver.go, and its test runs the conformance suite and the fault
// sweep. The program itself loses the reply to a create, and still gets one VM.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
)

func main() {
	cloud := newAcme()
	cloud.Inject(billettest.Fault{Kind: billettest.DropReply, Method: http.MethodPost})

	machines := machine.NewProvisioner(driver{cloud.HTTPClient(), "https://acme.invalid"}, nil)
	req := machine.Request[settings]{
		Key:      billet.Key{Owner: "demo", Name: "web-1"},
		Spec:     machine.Spec{Flavor: flavor.Spec{VCPUs: 4, MemoryMiB: 8192}},
		Settings: settings{Image: "debian"},
		Journal:  &billet.MemoryJournal{},
	}
	_, err := machines.Ensure(context.Background(), req)
	fmt.Println("first reconcile:", billet.KindOf(err))

	status, err := machines.Ensure(context.Background(), req)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("second reconcile:", status.ProviderID, status.Flavor, status.State)
	fmt.Println("VMs in the cloud:", len(cloud.Resources()))
}
