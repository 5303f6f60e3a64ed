package metaltest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/billet-go/billet/metal/metaltest"
)

func Example() {
	sim := metaltest.New(nil)
	sim.AddReservations(make([]metaltest.Reservation, 25)...)

	// This is the real SDK. Like the real API, the simulator sends ten to a page.
	list, resp, err := sim.Client().HardwareReservationsApi.FindProjectHardwareReservations(context.Background(), metaltest.ProjectID).Execute()
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Println(len(list.HardwareReservations), "of", list.Meta.GetTotal(), "in", sim.Count("GET", ""), "request")
	// Output: 10 of 25 in 1 request
}
