package v1alpha1_test

import (
	"fmt"
	"log"

	"sigs.k8s.io/yaml"

	"github.com/billet-go/billet/capi/api/v1alpha1"
)

func Example() {
	var spec v1alpha1.BilletMachineSpec
	err := yaml.UnmarshalStrict([]byte(`
flavor: {vcpus: 8, memoryMiB: 32768, gpu: {model: a100, count: 1}}
capacity: {strategy: [reserved, ondemand]}
openstack: {image: node-image, networks: [{network: shared}]}
`), &spec)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Flavor, spec.Capacity.Order(), spec.Validate())
	// Output: 8 vCPUs, 32768 MiB, 1 a100 GPU [reserved ondemand] <nil>
}
