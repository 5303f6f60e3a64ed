package reservation_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/reservation"
)

const (
	only = "strategy: reserved"
	both = "strategy: reserved,ondemand"
)

// source is a cloud whose listing has three pages.
type source struct {
	all []reservation.Reservation
	// err fails every request, and lastErr that for the last page.
	err, lastErr error
	lastTakes    time.Duration
	// crowded makes the free ones overflow a page.
	crowded     bool
	lists, free int
}

type page = billet.Page[reservation.Reservation]

// Reservations has them all on the first page, as they were then.
func (s *source) Reservations(context.Context) (page, error) {
	s.lists++
	second := page{Next: func(context.Context) (page, error) {
		time.Sleep(s.lastTakes)
		return page{}, s.lastErr
	}}
	return page{Items: slices.Clone(s.all), Next: func(context.Context) (page, error) { return second, nil }}, s.err
}

func (s *source) FreeReservations(context.Context) ([]reservation.Reservation, bool, error) {
	s.free++
	if s.crowded {
		return nil, false, s.err
	}
	return slices.DeleteFunc(slices.Clone(s.all), func(r reservation.Reservation) bool { return r.Offers[0].Free == 0 }), true, s.err
}

func server(id string, free int) reservation.Reservation {
	return reservation.Reservation{ID: id, Exclusive: true, Offers: []reservation.Offer{{Flavor: "small", Region: "da", Zone: "da11", Free: free}}}
}

func group(id string, offers ...reservation.Offer) reservation.Reservation {
	return reservation.Reservation{ID: id, Offers: offers}
}

// asker asks for one machine, and saves its state as a caller does.
type asker struct {
	*testing.T
	*reservation.Selector
	reservation.Request
}

func newAsker(t *testing.T, s *reservation.Selector, name, text string) *asker {
	return &asker{t, s, reservation.Request{
		Key: billet.Key{Owner: "o", Name: name}, Policy: policy(t, text),
		Demand: reservation.Demand{Flavor: "small", Region: "da", Zones: []string{"da11", "da6"}},
	}}
}

func (a *asker) ask() (reservation.Selection, error) {
	selection, err := a.Select(a.Context(), a.Request)
	saved, _ := json.Marshal(selection.State)
	a.State = reservation.State{}
	require.NoError(a, json.Unmarshal(saved, &a.State))
	return selection, err
}

func (a *asker) gets(want string) reservation.Selection {
	a.Helper()
	selection, err := a.ask()
	require.NoError(a, err)
	require.Equal(a, want, selection.Target.String())
	return selection
}

// miss is what an error said.
type miss struct {
	why   string
	retry time.Duration
}

func (a *asker) fails(want error) miss {
	a.Helper()
	selection, err := a.ask()
	require.ErrorIs(a, err, want)
	require.Zero(a, selection.Target)
	return miss{err.Error(), billet.RetryAfter(err)}
}

func (a *asker) isRefused(want string) {
	a.Helper()
	a.State = a.Refuse(a.Key, a.gets(want).Target, a.State)
}

func inBubble(t *testing.T, all []reservation.Reservation, test func(*testing.T, *source, *reservation.Selector)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		src := &source{all: all}
		test(t, src, reservation.NewSelector(src, nil))
	})
}

func TestReservedAloneSaysWhyEachWasPassedOver(t *testing.T) {
	offer := func(flavor, region, zone string, free, soon int) reservation.Offer {
		return reservation.Offer{Flavor: flavor, Region: region, Zone: zone, Free: free, FreeSoon: soon}
	}
	all := []reservation.Reservation{
		server("taken", 0), server("unlisted", 1),
		{ID: "old", Unusable: "expired", Offers: server("", 1).Offers},
		group("big", offer("large", "da", "da11", 1, 0)), group("far", offer("small", "ny", "ny5", 1, 0)),
		group("near", offer("small", "da", "da2", 1, 0)), group("wiping", offer("small", "da", "da6", 0, 1)),
	}
	inBubble(t, all, func(t *testing.T, _ *source, s *reservation.Selector) {
		got := newAsker(t, s, "a", "hardwareReservationIDs: taken,old,big,far,near,wiping,typo").fails(billet.ErrNoCapacity)
		assert.Equal(t, "no reservation is free: wiping is not free yet; taken is in use; typo is not found; "+
			"old is expired; big is for flavor large; near is in da2; far is in ny", got.why)
		assert.Equal(t, 15*time.Second, got.retry)

		newAsker(t, s, "b", "hardwareReservationIDs: taken,next-available").gets("reserved unlisted")
	})
}

func TestAnExplanationStaysShortAndStable(t *testing.T) {
	var all []reservation.Reservation
	for i := range 1000 {
		all = append(all, server(fmt.Sprintf("r%03d", 999-i), 0))
	}
	inBubble(t, all, func(t *testing.T, _ *source, s *reservation.Selector) {
		assert.Equal(t, "no reservation is free: r000, r001, r002, r003, r004 and 995 more are in use", newAsker(t, s, "a", both).gets("ondemand").Reason)
	})
}

func TestThoseWhoAskAtOnceGetDifferentSlots(t *testing.T) {
	all := []reservation.Reservation{server("A", 1), server("b", 1), group("g", reservation.Offer{Free: 3})}
	inBubble(t, all, func(t *testing.T, src *source, s *reservation.Selector) {
		got := make([]string, 20)
		var wg sync.WaitGroup
		for i := range got {
			a := newAsker(t, s, fmt.Sprint(i), both)
			wg.Go(func() {
				selection, err := a.Select(t.Context(), a.Request)
				if got[i] = selection.Target.ReservationID; got[i] == "" {
					assert.ErrorIs(t, err, reservation.ErrClaimed, "a claim in flight may yet fail, so no fallback")
				}
			})
		}
		wg.Wait()
		assert.ElementsMatch(t, []string{"A", "b", "g", "g", "g"}, slices.DeleteFunc(got, func(id string) bool { return id == "" }))
		assert.Equal(t, 1, src.lists)
	})
}

func TestAClaimEndsInOneOfFourWays(t *testing.T) {
	for want, end := range map[string][]func(*asker){
		"ondemand": {
			func(a *asker) { a.Confirm(a.Key) },
			func(a *asker) { a.isRefused("reserved r") },
		},
		"reserved r": {
			func(a *asker) { a.Release(a.Key, a.State) },
			func(*asker) { time.Sleep(2 * time.Minute) },
		},
	} {
		for _, end := range end {
			inBubble(t, []reservation.Reservation{server("r", 1)}, func(t *testing.T, _ *source, s *reservation.Selector) {
				a, b := newAsker(t, s, "a", both), newAsker(t, s, "b", both)
				a.gets("reserved r")
				a.gets("reserved r")
				b.fails(reservation.ErrClaimed)
				end(a)
				b.gets(want)
			})
		}
	}
}

func TestAFallbackNeedsAFreshAndCompleteView(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		inBubble(t, []reservation.Reservation{server("r", 0)}, func(t *testing.T, src *source, s *reservation.Selector) {
			src.crowded = crowded
			a := newAsker(t, s, "a", both)
			a.gets("ondemand")
			src.all[0] = server("r", 1)
			time.Sleep(5 * time.Second)
			a.gets("ondemand")
			assert.Equal(t, []int{1, 0}, []int{src.lists, src.free}, "a view of 5 s ago is shared")

			time.Sleep(time.Millisecond)
			newAsker(t, s, "b", only).fails(billet.ErrNoCapacity) // waiting costs nothing, so the old view will do
			a.gets("reserved r")
			assert.Equal(t, crowded, src.lists == 2, "one page is enough only if it holds all the free ones")
		})
	}
}

func TestNoFailureToReadLeadsToAFallback(t *testing.T) {
	for _, kind := range []billet.Kind{billet.ErrDenied, billet.ErrThrottled, billet.ErrUnavailable, billet.ErrNotFound} {
		inBubble(t, nil, func(t *testing.T, src *source, s *reservation.Selector) {
			a := newAsker(t, s, "a", both)
			a.gets("ondemand")
			src.err = kind
			time.Sleep(6 * time.Second)
			a.fails(kind)
		})
	}
	inBubble(t, []reservation.Reservation{{ID: "odd", Unreadable: true}, server("r", 1)}, func(t *testing.T, _ *source, s *reservation.Selector) {
		a := newAsker(t, s, "a", both)
		a.gets("reserved r")
		a.Confirm(a.Key)
		assert.Contains(t, newAsker(t, s, "b", both).fails(billet.ErrUnavailable).why, "odd is unreadable")
	})
	unsuitable := reservation.Reservation{ID: "odd", Unreadable: true, Offers: []reservation.Offer{{Flavor: "large"}}}
	inBubble(t, []reservation.Reservation{unsuitable}, func(t *testing.T, _ *source, s *reservation.Selector) {
		newAsker(t, s, "a", both).gets("ondemand")
	})
}

func TestAnOldRefusalJustifiesNoFallback(t *testing.T) {
	inBubble(t, []reservation.Reservation{server("r", 1)}, func(t *testing.T, _ *source, s *reservation.Selector) {
		a := newAsker(t, s, "a", both)
		a.isRefused("reserved r")
		assert.Equal(t, "no reservation is free: r is refused by the cloud", a.gets("ondemand").Reason)

		time.Sleep(6 * time.Second)
		newAsker(t, s, "b", only).fails(billet.ErrNoCapacity) // but it does spare those who wait a create
		a.gets("reserved r")
	})
}

func TestFallbackAfterSurvivesARestart(t *testing.T) {
	inBubble(t, []reservation.Reservation{server("r", 0)}, func(t *testing.T, src *source, s *reservation.Selector) {
		a := newAsker(t, s, "a", both+"\nfallbackAfter: 20m")
		began := time.Now()
		first := a.fails(billet.ErrNoCapacity)
		assert.Equal(t, "no reservation is free: r is in use; waiting until 2000-01-01T00:20:00Z before falling back", first.why)

		time.Sleep(20*time.Minute - time.Second)
		a.Selector = reservation.NewSelector(src, nil)
		last := a.fails(billet.ErrNoCapacity)
		assert.Equal(t, first.why, last.why)
		time.Sleep(last.retry)
		assert.Equal(t, 20*time.Minute, time.Since(began))
		a.gets("ondemand")
	})
}

func TestWithEveryStrategyRefusedItBacksOff(t *testing.T) {
	inBubble(t, []reservation.Reservation{group("lease", reservation.Offer{Uncounted: true})}, func(t *testing.T, _ *source, s *reservation.Selector) {
		a := newAsker(t, s, "a", "strategy: reserved,spot,ondemand")
		for _, seconds := range []time.Duration{30, 60, 120, 240, 300, 300} {
			for _, target := range []string{"reserved lease", "spot", "ondemand"} {
				a.isRefused(target)
				time.Sleep(20 * time.Second) // to delete a machine that was refused late
			}
			assert.Equal(t, "no reservation is free: lease is refused by the cloud; the cloud has no spot capacity; the cloud has no ondemand capacity",
				a.fails(billet.ErrNoCapacity).why)
			time.Sleep(seconds*time.Second - time.Millisecond)
			a.fails(billet.ErrNoCapacity)
			time.Sleep(time.Millisecond)
		}
		a.isRefused("reserved lease")
		newAsker(t, s, "b", both).gets("reserved lease") // the refusal may have been down to a's affinity
	})
}

func TestAPoolFitsInEveryZoneOrNotAtAll(t *testing.T) {
	zone := func(zone string, free int) reservation.Offer {
		return reservation.Offer{Flavor: "SMALL", Zone: zone, Free: free}
	}
	inBubble(t, []reservation.Reservation{group("g", zone("1", 5), zone("2", 2), zone("3", -1))}, func(t *testing.T, src *source, s *reservation.Selector) {
		pool := func(name string, slots map[string]int) *asker {
			a := newAsker(t, s, name, both)
			a.Demand = reservation.Demand{Flavor: "small", Slots: slots}
			return a
		}
		assert.Contains(t, pool("a", map[string]int{"1": 3, "2": 3}).gets("ondemand").Reason, "g is short of free slots")
		assert.Contains(t, pool("a", map[string]int{"4": 1}).gets("ondemand").Reason, "g is without slots in zone 4")
		assert.Contains(t, pool("a", map[string]int{"": 1}).gets("ondemand").Reason, "g is for zones only")

		a, b := pool("a", map[string]int{"1": 2, "2": 2}), pool("b", map[string]int{"1": 4})
		target := a.gets("reserved g").Target
		b.fails(reservation.ErrClaimed)

		s = reservation.NewSelector(src, nil)
		a.Selector, b.Selector = s, s
		a.Hold(a.Request, target)
		b.fails(reservation.ErrClaimed)
		src.all[0] = group("g", zone("1", 3), zone("2", 0))
		a.Confirm(a.Key)
		b.gets("ondemand")
		pool("c", map[string]int{"1": 3}).gets("reserved g")
	})
}

func TestAClaimThatTheViewAlreadyShowsIsNotCountedTwice(t *testing.T) {
	inBubble(t, []reservation.Reservation{group("g", reservation.Offer{Free: 2})}, func(t *testing.T, src *source, s *reservation.Selector) {
		a, b := newAsker(t, s, "a", both), newAsker(t, s, "b", both)
		a.gets("reserved g")
		src.all[0] = group("g", reservation.Offer{Free: 1})
		time.Sleep(time.Minute)
		b.fails(reservation.ErrClaimed)
		a.Confirm(a.Key)
		b.gets("reserved g")
	})
}

func TestAReservationWithItsOwnSizeMustCoverTheDemand(t *testing.T) {
	own := &reservation.Size{VCPUs: 4, MemoryMiB: 8192, GPUs: 1, ExtraSpecs: map[string]string{"a": "b"}}
	inBubble(t, []reservation.Reservation{group("r", reservation.Offer{Size: own, Free: 1})}, func(t *testing.T, _ *source, s *reservation.Selector) {
		a := newAsker(t, s, "a", both)
		for _, size := range []reservation.Size{{VCPUs: 5, GPUs: 1}, {MemoryMiB: 8193, GPUs: 1}, {GPUs: 0}, {GPUs: 2}, {GPUs: 1, ExtraSpecs: map[string]string{"a": "c"}}} {
			a.Demand.Size = size
			a.gets("ondemand")
		}
		a.Demand.Size = reservation.Size{VCPUs: 2, GPUs: 1}
		a.gets("reserved r")
	})
}

func TestATimeFromAWrongClockHoldsNothingUp(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, _ *source, s *reservation.Selector) {
		const future = `"2099-01-01T00:00:00Z"`
		a := newAsker(t, s, "a", both+"\nfallbackAfter: 1m")
		require.NoError(t, json.Unmarshal([]byte(`{"refused":["ondemand"],"waitingSince":`+future+`,"refusedAt":`+future+`,"nextRound":`+future+`}`), &a.State))
		a.fails(billet.ErrNoCapacity)
		time.Sleep(time.Minute)
		a.gets("ondemand")
	})
}

func TestVacateShowsAFreedSlotSoon(t *testing.T) {
	inBubble(t, []reservation.Reservation{server("r", 1)}, func(t *testing.T, _ *source, s *reservation.Selector) {
		a, b := newAsker(t, s, "a", only), newAsker(t, s, "b", only)
		a.gets("reserved r")
		a.Confirm(a.Key)
		time.Sleep(2 * time.Second)
		b.fails(billet.ErrNoCapacity)
		s.Vacate("r")
		b.gets("reserved r")
	})
}

func TestACloudWithoutReservationsRefusesReserved(t *testing.T) {
	s := reservation.NewSelector(nil, nil)
	newAsker(t, s, "a", "{}").gets("ondemand")
	newAsker(t, s, "a", both).fails(billet.ErrInvalid)
}
