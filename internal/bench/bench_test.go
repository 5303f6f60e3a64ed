package bench

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// The baseline on Metal is quadratic: half a million calls at this size.
const maxBaseline = 1000

type build func(t *testing.T, n int, seed uint64) fleet

var clouds = []struct {
	name             string
	billet, baseline build
}{
	{
		"metal",
		func(t *testing.T, n int, seed uint64) fleet { return onMetal(t, n, n, reserved, seed).fleet },
		func(t *testing.T, n int, seed uint64) fleet { return onMetal(t, n, n, reserved, seed).baseline() },
	},
	{
		"openstack",
		func(t *testing.T, n int, seed uint64) fleet { return onOpenStack(t, n, seed).fleet },
		func(t *testing.T, n int, seed uint64) fleet { return onOpenStack(t, n, seed).baseline() },
	},
}

// inBubble runs f in virtual time. That takes a *testing.T, which a benchmark can
// only get by running a test.
func inBubble(b *testing.B, f func(*testing.T)) {
	b.Helper()
	all := func(_, _ string) (bool, error) { return true, nil }
	if !testing.RunTests(all, []testing.InternalTest{{Name: b.Name(), F: func(t *testing.T) { synctest.Test(t, f) }}}) {
		b.FailNow()
	}
}

// row reports the mean cost of run, which gets another seed on each iteration.
func row(b *testing.B, name string, run func(t *testing.T, seed uint64) cost) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		var calls, seconds, runs float64
		for b.Loop() {
			inBubble(b, func(t *testing.T) {
				c := run(t, uint64(runs))
				calls, seconds, runs = calls+c.callsPerMachine, seconds+c.elapsed.Seconds(), runs+1
			})
		}
		b.ReportMetric(calls/runs, "calls/machine")
		b.ReportMetric(seconds/runs, "virtual-s")
	})
}

// rows runs a phase on each cloud at each size, with billet or with the baseline.
func rows(b *testing.B, baseline bool, suffix string, phase func(fleet) cost) {
	b.Helper()
	for _, cloud := range clouds {
		for _, n := range []int{10, 100, 1000, 10000} {
			build := cloud.billet
			if baseline {
				build = cloud.baseline
			}
			if !baseline || n <= maxBaseline {
				row(b, fmt.Sprintf("%s/n=%d%s", cloud.name, n, suffix), func(t *testing.T, seed uint64) cost { return phase(build(t, n, seed)) })
			}
		}
	}
}

func rateLimited(f fleet) cost {
	f.wire.SetRateLimit(10)
	return f.scaleUp(1)
}

func BenchmarkScaleUp(b *testing.B) {
	for _, procs := range []int{1, 4} {
		rows(b, false, fmt.Sprint("/procs=", procs), func(f fleet) cost { return f.scaleUp(procs) })
	}
}

func BenchmarkSettled(b *testing.B) { rows(b, false, "", fleet.settled) }

func BenchmarkRateLimited(b *testing.B) { rows(b, false, "", rateLimited) }

func BenchmarkFallback(b *testing.B) {
	row(b, "metal/n=1000", func(t *testing.T, seed uint64) cost { return onMetal(t, 1000, 500, fallback, seed).scaleUp(1) })
}

func BenchmarkWaiting(b *testing.B) {
	row(b, "metal/n=1000", func(t *testing.T, seed uint64) cost {
		f := onMetal(t, 1000, 1000, reserved, seed)
		f.scaleUp(1)
		time.Sleep(time.Hour)
		return f.round(f.start(), f.n, false)
	})
}

func BenchmarkPlainSDKBaseline(b *testing.B) {
	b.Run("ScaleUp", func(b *testing.B) { rows(b, true, "/procs=1", func(f fleet) cost { return f.scaleUp(1) }) })
	b.Run("Settled", func(b *testing.B) { rows(b, true, "", fleet.settled) })
	b.Run("RateLimited", func(b *testing.B) { rows(b, true, "", rateLimited) })
}

func BenchmarkMemory(b *testing.B) {
	for _, cloud := range clouds {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/n=%d", cloud.name, n), func(b *testing.B) {
				var busy, idle float64
				for b.Loop() {
					inBubble(b, func(t *testing.T) { busy, idle = cloud.billet(t, n, 0).memory() })
				}
				b.ReportMetric(busy, "held-B/machine")
				b.ReportMetric(idle, "idle-B/machine")
			})
		}
	}
}
