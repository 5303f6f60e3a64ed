package azure

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/internal/field"
	"github.com/billet-go/billet/machine"
)

// plan is the update that the resource needs.
type plan struct {
	body document
	// changes is empty if it needs none.
	changes []string
	tags    []string
}

func (j *ensurer) plan(ctx context.Context) (plan, error) {
	var errs field.Errors
	want, err := j.subject.want(ctx)
	if want == nil {
		return plan{}, err
	}
	errs.Nest("", err)
	sent := j.tag(j.live, headersTag)
	if sent != "" && sent != j.headers.Digest() {
		errs.Add("headers", "differ from those that the %s was made with; custom headers are immutable", j.noun)
	}
	if err := errs.Err(); err != nil {
		return plan{}, err
	}
	if sent != "" || j.headers.Len() > 0 || !j.owns(j.live) {
		want.object(j.tagsPath)[headersTag] = j.headers.Digest()
	}
	p := plan{body: j.live.clone(), tags: j.tagNames(want)}
	j.dropTags(want, j.live)
	p.changes = patch(p.body, want)
	return p, nil
}

// recover finds out why the resource has failed, and in time writes it again,
// changed or not: that is how AKS is told to try once more.
func (j *ensurer) recover(ctx context.Context, p plan) (Status, error) {
	e := j.entry
	if !e.Exists {
		return j.update(ctx, p, j.report())
	}
	var o outcome
	if w := e.Write; w.Cause == "" || w.Operation != "" {
		var err error
		if o, err = j.outcome(ctx); err != nil || o.running() {
			return j.report(), err
		}
		j.confirm()
		e = j.withFailure(e, j.goal, o, j.headers)
		e.Claim = claim{}
	}
	// What failed may have come after a create that succeeded.
	e.Launched = e.Launched || o.Status == stateSucceeded
	if e.refusable() && o.Status == "" && j.overdue() {
		e.Strategy, e.Group = "", "" // nothing rules that out, so it could have work on it
	}
	e.Discarded = e.refusable() && o.Error.kind() == billet.ErrNoCapacity
	if err := j.save(ctx, e); err != nil {
		return j.report(), err
	}
	if e.Discarded {
		return j.discard(ctx)
	}
	return j.update(ctx, p, j.report())
}

// update sends the plan, unless it has to wait. Until then the status is as given.
func (j *ensurer) update(ctx context.Context, p plan, status Status) (Status, error) {
	if j.paused(j.goal) {
		return j.pause(status.State, status.Reason)
	}
	wait, claim, err := j.subject.prepare(ctx, p.body)
	if err != nil {
		return status, err
	}
	if wait != "" {
		return waiting(status.State, strings.TrimPrefix(status.Reason+"; "+wait, "; "), j.poll()), nil
	}
	j.confirm() // the new claim takes the place of any earlier one
	next := j.entry
	next.Claim, next.Tags = claim, union(next.Tags, p.tags)
	if !next.Exists { // adopted
		next.Exists, next.Launched, next.Strategy, next.Group, next.Why = true, true, "", "", ""
	}
	c := j.call("update", http.MethodPut)
	c.body, c.condition, c.read = p.body, j.ifUnchanged(), j.see
	// Another go at a create that failed is still the create.
	if !j.createOnly || !next.Launched {
		c.headers = j.headers
	}
	switch err := j.write(ctx, next, j.goal, c); {
	case errors.Is(err, errBusy):
		return j.pause(status.State, status.Reason)
	case err != nil:
		return status, err
	}
	return waiting(machine.Provisioning, "AKS reports "+j.live.state(), j.poll()), nil
}

func summary(paths []string) string {
	const named = 5
	text := strings.ReplaceAll(strings.Join(paths[:min(len(paths), named)], ", "), "properties.", "")
	if len(paths) > named {
		text += " and more"
	}
	return text
}
