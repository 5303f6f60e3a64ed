package azure

import (
	"cmp"
	"context"
	"slices"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/internal/field"
	"github.com/billet-go/billet/machine"
)

// subject is what clusters and pools do differently. Its methods see the resource
// in the job's live.
type subject interface {
	// fixed returns the spec's immutable fields that are set, by path.
	fixed() map[string]string
	// describe returns all that the request asks for, but for secrets.
	describe(ctx context.Context) (string, error)
	// create makes the resource, which is absent.
	create(ctx context.Context) (Status, error)
	// want returns the fields that the resource should have, as a merge patch. An
	// immutable field that it does not have is an error beside them.
	want(ctx context.Context) (document, error)
	// verify checks, once, what want cannot check without asking Azure.
	verify(ctx context.Context) error
	// prepare says what an update has to wait for, if anything, and else what
	// reserved slots it will fill.
	prepare(ctx context.Context, body document) (wait string, c claim, err error)
	// misplaced reports whether a new resource has capacity that it must not keep.
	misplaced() bool
}

// ensurer is a job that has a spec.
type ensurer struct {
	*job
	subject    subject
	headers    headers.Set
	createOnly bool
	adopt      bool
	// goal is a digest of the request, once aim has set it.
	goal string
}

func (j *ensurer) ensure(ctx context.Context, journal billet.Journal) (Status, error) {
	unreadable := j.load(journal)
	if j.entry.Fixed != nil && !j.entry.Discarded && !j.entry.Deleted {
		var errs field.Errors
		if errs.Nest("spec", changed(j.entry.Fixed, j.fixedDigests())); errs.Err() != nil {
			return Status{}, errs.Err()
		}
	}
	if err := j.mendClock(ctx); err != nil {
		return Status{}, err
	}
	if j.entry.Exists && !j.entry.Discarded && !j.entry.Deleted {
		j.hold()
		if err := j.glance(ctx); err != nil {
			return Status{}, err
		}
		if j.quiet(ctx) {
			return j.report(), nil
		}
	}
	switch err := j.look(ctx); {
	case unreadable != nil && j.owns(j.live):
		return j.report(), unreadable
	case unreadable != nil:
		return Status{}, unreadable
	case err != nil:
		return Status{}, err
	case j.entry.Deleted && j.owns(j.live):
		return waiting(machine.Deleting, "a delete has been asked for this key", j.poll()), nil
	case j.entry.Deleted:
		return waiting(machine.Gone, "a delete has been asked for this key", 0), nil
	case j.live == nil:
		return j.obtain(ctx)
	case !j.owns(j.live) && (!j.adopt || j.foreign(j.live) || j.entry.Discarded):
		return Status{}, j.errNotOurs(j.live)
	case j.entry.Discarded:
		return j.reconsider(ctx)
	default:
		return j.follow(ctx)
	}
}

// quiet reports whether a listing, which may be stale, is enough to answer from:
// it is if it gives no cause to write or to save.
func (j *ensurer) quiet(ctx context.Context) bool {
	if !j.owns(j.live) || j.entry.Fixed == nil {
		return false
	}
	p, err := j.plan(ctx)
	return err == nil && (busy(j.live.state()) ||
		!j.live.failed() && len(p.changes) == 0 && j.entry.Launched && j.entry.Write == attempt{} && slices.Equal(p.tags, j.entry.Tags))
}

// report says where the resource stands, as if it needed no update.
func (j *ensurer) report() Status {
	switch state := j.live.state(); {
	case state == stateDeleting:
		return waiting(machine.Deleting, "AKS is deleting it, and billet did not ask for that", j.poll())
	case busy(state):
		return waiting(machine.Provisioning, "AKS reports "+state, j.poll())
	case j.live.failed():
		return waiting(machine.Failed, j.entry.Write.Cause, j.poll())
	case j.live.stopped():
		return waiting(machine.Stopped, "it is stopped, and is not updated until it is started", j.lifetime)
	}
	return waiting(machine.Running, "", 0)
}

// follow brings a resource that was just read towards its spec.
func (j *ensurer) follow(ctx context.Context) (Status, error) {
	if !j.entry.Exists && j.owns(j.live) {
		if err := j.record(ctx); err != nil {
			return j.report(), err
		}
		if j.entry.Discarded {
			return j.discard(ctx)
		}
	}
	p, err := j.plan(ctx)
	if err == nil && j.entry.Fixed == nil {
		err = j.pin(ctx)
	}
	if err == nil && j.live.state() == stateSucceeded && len(p.changes) == 0 && j.owns(j.live) {
		return j.report(), j.conclude(ctx, p)
	}
	if err := cmp.Or(j.witness(ctx), err); err != nil || busy(j.live.state()) {
		return j.report(), err
	}
	if err := j.aim(ctx); err != nil {
		return j.report(), err
	}
	if j.live.failed() {
		return j.recover(ctx, p)
	}
	if j.live.stopped() {
		return j.report(), nil
	}
	return j.update(ctx, p, waiting(machine.Provisioning, "it differs from the spec in "+summary(p.changes), j.poll()))
}

// witness records what a read proves, whatever is wrong with the request: that the
// resource was up or is not of our making, and that Azure counts its nodes.
func (j *ensurer) witness(ctx context.Context) error {
	e, up := j.entry, j.live.state() == stateSucceeded
	if !e.Exists || !up && j.owns(j.live) {
		return nil
	}
	if left, _ := j.unsettled(); up && (!e.Launched || left <= 0) {
		j.confirm()
		e.Claim = claim{}
	}
	e.Launched = true
	return j.save(ctx, e)
}

// aim sets the goal, which tells a write that is being repeated from a new one.
func (j *ensurer) aim(ctx context.Context) error {
	request, err := j.subject.describe(ctx)
	j.goal = digest(request + j.headers.Digest())
	return err
}

// pin records the immutable fields, so that a later change costs no request to refuse.
func (j *ensurer) pin(ctx context.Context) error {
	if err := j.subject.verify(ctx); err != nil || !j.entry.Exists {
		return err
	}
	e := j.entry
	e.Fixed = j.fixedDigests()
	return j.save(ctx, e)
}

func (j *ensurer) fixedDigests() map[string]string {
	fixed := j.subject.fixed()
	for path, value := range fixed {
		fixed[path] = digest(value)
	}
	return fixed
}

// conclude records that the resource matches its spec.
func (j *ensurer) conclude(ctx context.Context, p plan) error {
	j.confirm()
	e := j.entry
	if left, _ := j.unsettled(); left > 0 {
		p.tags = union(e.Tags, p.tags) // a write may yet bring the old ones
	}
	return j.save(ctx, entry{
		Exists: true, Launched: true, Fixed: e.Fixed, Tags: p.tags, Unanswered: e.Unanswered, Strategy: e.Strategy, Group: e.Group, Why: e.Why,
	})
}
