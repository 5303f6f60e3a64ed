package billet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/reservation"
)

func ExampleFieldErrors() {
	err := machine.Spec{
		Flavor:   flavor.Spec{VCPUs: 4},
		Capacity: reservation.Policy{Strategy: reservation.Strategies{"reservd"}},
	}.Validate()

	fmt.Println(errors.Is(err, billet.ErrInvalid))
	for _, e := range billet.FieldErrors(err) {
		fmt.Println(e.Path, e.Reason)
	}
	// Output:
	// true
	// flavor.memoryMiB must be at least 1
	// capacity.strategy[0] must be "reserved", "ondemand" or "spot", not "reservd"
}

// An observer feeds any metrics library. With Prometheus, counters would be a
// CounterVec, and the key its label values.
func ExampleWithObserver() {
	counters := map[string]int{}
	ctx := billet.WithObserver(context.Background(), func(e billet.Event) {
		switch e.Type {
		case billet.EventAPICall:
			counters["calls/"+e.Operation+"/"+e.Outcome]++
		case billet.EventPlacement, billet.EventFallback:
			counters[string(e.Type)+"/"+e.Strategy]++
		default:
		}
	})

	scaleUp(ctx, 10)
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		fmt.Println(name, counters[name])
	}
	// Output:
	// calls/create device/ok 10
	// calls/list devices/ok 1
	// calls/list plans/ok 1
	// calls/list reservations/ok 1
	// fallback/ondemand 9
	// placement/ondemand 9
	// placement/reserved 1
}

func ExampleWithLogger() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey || a.Key == "id" {
				return slog.Attr{}
			}
			return a
		},
	}))

	scaleUp(billet.WithLogger(context.Background(), logger), 2)
	// Output:
	// level=INFO msg=placement owner=prod name=worker-0 strategy=reserved
	// level=INFO msg=placement owner=prod name=worker-1 strategy=ondemand
	// level=INFO msg=fallback owner=prod name=worker-1 strategy=ondemand reason="no reservation is free: r1 is in use"
}

// scaleUp makes n machines on a simulated cloud that has one reservation.
func scaleUp(ctx context.Context, n int) {
	sim := metaltest.New(nil)
	sim.AddReservations(metaltest.Reservation{ID: "r1"})
	cloud, err := metal.New(sim.Client(), metaltest.ProjectID, nil)
	if err != nil {
		log.Fatal(err)
	}
	machines := machine.NewProvisioner(cloud, nil)
	for i := range n {
		_, err := machines.Ensure(ctx, metal.Request{
			Key: billet.Key{Owner: "prod", Name: fmt.Sprint("worker-", i)},
			Spec: machine.Spec{
				Flavor:   flavor.Spec{Name: "c3.small.x86"},
				Capacity: reservation.Policy{Strategy: reservation.Strategies{reservation.Reserved, reservation.OnDemand}},
				Location: machine.Location{Region: "da"},
			},
			Settings: metal.Settings{OS: "ubuntu_24_04"},
			Journal:  &billet.MemoryJournal{},
		})
		if err != nil {
			log.Fatal(err)
		}
	}
}
