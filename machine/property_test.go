package machine_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/equinix/equinix-sdk-go/services/metalv1"
	"pgregory.net/rapid"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/reservation"
)

// The seed is fixed, so that a failure repeats. To explore, pass -rapid.seed=0
// and -rapid.checks.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "60"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	processes = 4
	// Everything is asked for, and goes wrong, within the storm. Then comes calm.
	storm = 10 * time.Minute
	calm  = 25 * time.Minute
)

// plot is one random history.
type plot struct {
	Seed         uint64
	Reservations int
	Lag          time.Duration
	Quirky       bool
	Machines     []plannedMachine
	Faults       []plannedFault
	Crashes      []plannedCrash
}

type (
	plannedMachine struct {
		Policy reservation.Policy
		// Processes all reconcile it, as an old and a new leader might.
		Processes []int
		Born      time.Duration
		// Lives is 0 if it is kept to the end.
		Lives time.Duration
	}
	plannedFault struct {
		At    time.Duration
		Fault billettest.Fault
	}
	plannedCrash struct {
		At      time.Duration
		Process int
	}
)

func drawPlot(t *rapid.T) plot {
	seconds := func(most time.Duration) *rapid.Generator[time.Duration] {
		return rapid.Map(rapid.IntRange(0, int(most.Seconds())), func(n int) time.Duration { return time.Duration(n) * time.Second })
	}
	process := rapid.IntRange(0, processes-1)
	return plot{
		Seed:         rapid.Uint64().Draw(t, "seed"),
		Reservations: rapid.IntRange(0, 7).Draw(t, "reservations"),
		Lag:          rapid.SampledFrom([]time.Duration{0, 0, 5 * time.Second, time.Minute}).Draw(t, "lag"),
		Quirky:       rapid.Bool().Draw(t, "quirky"),
		Machines: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plannedMachine {
			return plannedMachine{
				Policy:    rapid.SampledFrom([]reservation.Policy{fallback, fallback, reserved, onDemand}).Draw(t, "policy"),
				Processes: rapid.SliceOfNDistinct(process, 1, 3, rapid.ID).Draw(t, "processes"),
				Born:      seconds(storm/2).Draw(t, "born"),
				Lives:     rapid.OneOf(rapid.Just(time.Duration(0)), seconds(storm/2)).Draw(t, "lives"),
			}
		}), 2, 10).Draw(t, "machines"),
		Faults: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plannedFault {
			return plannedFault{seconds(storm/2).Draw(t, "at"), billettest.Fault{
				Kind: rapid.SampledFrom([]billettest.FaultKind{
					billettest.DropReply, billettest.LandLate, billettest.DropRequest, billettest.Fail,
					billettest.FailReply, billettest.GarbleReply, billettest.DelayReply, billettest.Throttle,
				}).Draw(t, "kind"),
				Method: rapid.SampledFrom([]string{http.MethodPost, http.MethodPost, "", http.MethodDelete}).Draw(t, "method"),
				Times:  rapid.IntRange(1, 4).Draw(t, "times"),
				Delay:  seconds(3*time.Minute).Draw(t, "delay"), // with the lag, still under the settle time
			}}
		}), 1, 12).Draw(t, "faults"),
		Crashes: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plannedCrash {
			return plannedCrash{seconds(storm/2).Draw(t, "at") + time.Second/2, process.Draw(t, "process")}
		}), 0, 6).Draw(t, "crashes"),
	}
}

func TestProcessesThatShareNothingKeepEveryPromise(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		p := drawPlot(rt)
		var err error
		synctest.Test(t, func(t *testing.T) { err = newPlay(p).run(t.Context()) })
		if err != nil {
			rt.Fatal(err)
		}
	})
}

// life is one process between two crashes.
type life struct {
	ctx      context.Context
	end      context.CancelFunc
	machines *machine.Provisioner[metal.Settings]
}

// play acts out a plot, and watches the cloud.
type play struct {
	plot
	sim          *metaltest.Simulator
	journals     billettest.Journals
	lives        [processes]atomic.Pointer[life]
	reservations []string
	strangers    []string
	began        time.Time

	mu sync.Mutex
	// made holds every device that was ever seen, by hostname.
	made map[string]map[string]bool
	// freeFrom is when each reservation could last take a device again.
	freeFrom map[string]time.Time
	problems []error
}

func newPlay(p plot) *play {
	sim := metaltest.New(&metaltest.Options{
		ProvisionTime: 20 * time.Second, DeprovisionTime: 3 * time.Second, WipeTime: wipe,
		PageSize: 3, ListWipingAsFree: p.Quirky,
	})
	random := rand.New(rand.NewPCG(p.Seed, 0))
	sim.SetLatency(func(billettest.Request) time.Duration { return time.Duration(100+random.IntN(900)) * time.Millisecond })
	sim.SetLag(p.Lag)
	return &play{
		plot: p, sim: sim, began: time.Now(), made: map[string]map[string]bool{}, freeFrom: map[string]time.Time{},
		reservations: sim.AddReservations(make([]metaltest.Reservation, p.Reservations)...),
		strangers: []string{
			sim.AddDevice(metaltest.Device{Hostname: "m0"}),
			sim.AddDevice(metaltest.Device{Hostname: "m1", Tags: marks(billet.Key{Owner: "staging", Name: "m1"})}),
		},
	}
}

func (p *play) problem(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.problems = append(p.problems, fmt.Errorf("at %s: %s", time.Since(p.began), fmt.Sprintf(format, args...)))
}

func (p *play) run(ctx context.Context) error {
	for i := range processes {
		p.restart(ctx, i)
	}
	for _, f := range p.Faults {
		time.AfterFunc(f.At, func() { p.sim.Inject(f.Fault) })
	}
	for _, c := range p.Crashes {
		time.AfterFunc(c.At, func() { p.restart(ctx, c.Process) })
	}
	time.AfterFunc(storm, p.sim.Heal)

	var wg sync.WaitGroup
	for i, m := range p.Machines {
		for _, process := range m.Processes {
			wg.Go(func() { p.control(key(fmt.Sprint("m", i)), m, process) })
		}
	}
	for time.Since(p.began) < 2*(storm+calm) {
		p.watch()
		time.Sleep(time.Second)
	}
	wg.Wait()

	if left := p.sim.Devices(); len(left) != len(p.strangers) {
		p.problem("after every delete, the cloud holds %+v", left)
	}
	for _, r := range p.sim.Requests() {
		if r.Method != http.MethodGet && slices.ContainsFunc(p.strangers, func(id string) bool { return strings.Contains(r.Path, id) }) {
			p.problem("a stranger's device was sent %s", r.Method)
		}
	}
	for name, ids := range p.made {
		if len(ids) > 1 {
			p.problem("%s was made %d times", name, len(ids))
		}
	}
	return errors.Join(p.problems...)
}

func (p *play) restart(ctx context.Context, process int) {
	cloud, err := metal.New(p.sim.Client(), metaltest.ProjectID, &metal.Options{BeforeCreateDevice: p.checkFallback})
	if err != nil {
		panic(err)
	}
	ctx, end := context.WithCancel(ctx)
	if old := p.lives[process].Swap(&life{ctx, end, machine.NewProvisioner(cloud, nil)}); old != nil {
		old.end()
	}
}

func (p *play) watch() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.sim.Devices() {
		if slices.Contains(p.strangers, d.ID) {
			continue
		}
		if p.made[d.Hostname] == nil {
			p.made[d.Hostname] = map[string]bool{}
		}
		p.made[d.Hostname][d.ID] = true
		p.freeFrom[d.ReservationID] = time.Now().Add(time.Second + wipe)
	}
}

// freeSince returns a reservation that has been free from t until now, or "".
func (p *play) freeSince(t time.Time) string {
	p.watch()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range p.reservations {
		if p.freeFrom[id].Before(t) {
			return id
		}
	}
	return ""
}

// mayFallBack is the context key for when an Ensure that may fall back began.
type mayFallBack struct{}

func (p *play) checkFallback(ctx context.Context, k billet.Key, in *metalv1.DeviceCreateInMetroInput) error {
	if began, ok := ctx.Value(mayFallBack{}).(time.Time); ok && !in.HasHardwareReservationId() {
		if id := p.freeSince(began.Add(-5*time.Second - p.Lag)); id != "" {
			p.problem("%s goes on demand while %s is free", k.Name, id)
		}
	}
	return nil
}

// control is one process's reconcile loop for one machine.
func (p *play) control(k billet.Key, m plannedMachine, process int) {
	time.Sleep(m.Born)
	dies := p.began.Add(storm + calm)
	if m.Lives > 0 {
		// Each process learns of the deletion at its own time.
		dies = time.Now().Add(m.Lives + time.Duration(process)*time.Second)
	}
	reconcile := func(do func(context.Context, *life) (machine.Status, error)) (machine.Status, error) {
		l := p.lives[process].Load()
		ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
		defer cancel()
		return do(ctx, l)
	}

	var (
		status machine.Status
		err    error
	)
	for time.Now().Before(dies) {
		status, err = reconcile(func(ctx context.Context, l *life) (machine.Status, error) {
			if len(m.Policy.Order()) > 1 {
				ctx = context.WithValue(ctx, mayFallBack{}, time.Now())
			}
			return l.machines.Ensure(ctx, request(k, m.Policy, p.journals.Open(k)))
		})
		if len(status.Duplicates) > 0 || status.State == machine.Gone && m.Lives == 0 {
			p.problem("%s is reported as %+v", k.Name, status)
		}
		time.Sleep(min(cmp.Or(status.RequeueAfter, 5*time.Minute), time.Until(dies)))
	}
	waitsRightly := len(m.Policy.Strategy) == 1 && errors.Is(err, billet.ErrNoCapacity) && p.freeSince(time.Now().Add(-calm/2)) == ""
	if m.Lives == 0 && (status.State != machine.Running || err != nil) && !waitsRightly {
		p.problem("%s has not settled: %+v, %v", k.Name, status, err)
	}

	for status.State = ""; status.State != machine.Gone; time.Sleep(status.RequeueAfter) {
		status, err = reconcile(func(ctx context.Context, l *life) (machine.Status, error) {
			return l.machines.Delete(ctx, k, p.journals.Open(k))
		})
		if time.Since(dies) > storm+calm {
			p.problem("%s is never deleted: %+v, %v", k.Name, status, err)
			return
		}
	}
}
