package billet

import "context"

// Page is one page of a listing, and the way to the rest. A cloud hands its pages
// over one by one, so that a listing which a rate limit cuts short can go on from
// where it stopped. billet reads at most 1,000 of them.
type Page[T any] struct {
	// Items may be empty on any page.
	Items []T
	// Next reads the page after this one, and is nil only if there certainly is
	// none. It may be called more than once, under different contexts, and reads
	// the same page each time.
	Next func(ctx context.Context) (Page[T], error)
}
