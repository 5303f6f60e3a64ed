package azure

import (
	"context"
	"errors"
	"net/http"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/machine"
)

// obtain handles a resource that is absent.
func (j *ensurer) obtain(ctx context.Context) (Status, error) {
	if j.entry.Launched {
		j.release()
		return waiting(machine.Gone, "it no longer exists, and billet did not delete it", 0), nil
	}
	if j.entry.Discarded {
		if left, reason := j.unsettled(); left > 0 { // a late delete would take the next pool
			return waiting(machine.Pending, reason, min(left, j.lifetime)), nil
		}
	}
	if err := j.aim(ctx); err != nil {
		return waiting(machine.Pending, "", 0), err
	}
	if j.entry.Exists {
		if done, err := j.startOver(ctx); !done {
			return waiting(machine.Pending, "", j.poll()), err
		}
	}
	if w := j.entry.Write; j.paused(j.goal) {
		j.hold()
		if w.Kind != "" {
			w.Cause = "" // the error has it
		}
		return j.pause(machine.Pending, w.Cause)
	}
	return j.subject.create(ctx)
}

// startOver closes the record of a resource that never launched and is gone:
// either we discarded it, or AKS cleared its failed create away. It is not done
// until that create's operation has ended.
func (j *ensurer) startOver(ctx context.Context) (done bool, _ error) {
	e := j.entry
	next := entry{Tags: e.Tags, Unanswered: e.Unanswered, Selector: e.Selector}
	refused := e.Discarded
	if !refused {
		o, err := j.outcome(ctx)
		if err != nil || o.running() {
			return false, err
		}
		if refused = e.refusable() && o.Error.kind() == billet.ErrNoCapacity; !refused {
			next.Write = j.withFailure(e, j.goal, o, j.headers).Write
		}
	}
	j.release()
	if refused { // only now, since a refusal lapses and a delete can be slow
		next.Selector = j.selector.Refuse(claimant(j.id), e.target(), e.Selector)
	}
	err := j.save(ctx, next)
	return err == nil, err
}

// send makes the resource from want, unless one of its name has appeared.
func (j *ensurer) send(ctx context.Context, next entry, want document) (Status, error) {
	want.object(j.tagsPath)[headersTag] = j.headers.Digest()
	next.Tags = union(next.Tags, j.tagNames(want)) // an earlier create may be the one that lands
	c := j.call("create", http.MethodPut)
	c.body, c.condition, c.headers, c.read = want, http.Header{"If-None-Match": {"*"}}, j.headers, j.see
	switch err := j.write(ctx, next, j.goal, c); {
	case errors.Is(err, errBusy):
		return j.pause(machine.Pending, reasonBusy)
	case err != nil:
		return waiting(machine.Pending, "", 0), err
	}
	if err := j.record(ctx); err != nil {
		return j.report(), err
	}
	if j.entry.Discarded {
		return j.discard(ctx)
	}
	e := j.entry
	e.Fixed = j.fixedDigests()
	return waiting(machine.Provisioning, "AKS reports "+j.live.state(), j.poll()), j.save(ctx, e)
}

// discard deletes a new pool that did not get the capacity that it was made for.
func (j *ensurer) discard(ctx context.Context) (Status, error) {
	j.release()
	status, err := j.destroy(ctx)
	status.State, status.Reason = machine.Pending, "removing a pool that AKS accepted but had no "+string(j.entry.Strategy)+" capacity for"
	return status, err
}

// reconsider goes on with a discard, unless the pool has come up since: a failure
// may clear by itself while the delete is held up.
func (j *ensurer) reconsider(ctx context.Context) (Status, error) {
	if state := j.live.state(); j.live.failed() || state == stateCreating || state == stateDeleting {
		return j.discard(ctx)
	}
	if left, reason := j.unsettled(); left > 0 { // the delete may yet land
		return waiting(machine.Pending, reason, min(left, j.lifetime)), nil
	}
	if o, err := j.outcome(ctx); err != nil || o.running() {
		return waiting(machine.Pending, "", j.poll()), err
	}
	e := j.entry
	e.Discarded, e.Launched, e.Write = false, true, attempt{}
	if err := j.save(ctx, e); err != nil {
		return Status{}, err
	}
	return j.follow(ctx)
}

// record notes that the resource exists: a create has succeeded, or the journal
// was lost.
func (j *ensurer) record(ctx context.Context) error {
	e := j.entry
	made := e.Write.Goal != ""
	e.Exists, e.Launched = true, !made
	if e.Write.Kind != "" { // the create's reply was lost
		e.Write.Kind, e.Write.Cause = "", ""
	}
	e.Discarded = e.refusable() && j.live.state() != stateSucceeded && j.subject.misplaced()
	if err := j.save(ctx, e); err != nil {
		return err
	}
	if e.Strategy != "" && !e.Discarded {
		j.observePlacement(ctx)
	}
	return nil
}
