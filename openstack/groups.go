package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/internal/field"
)

// GroupPolicy says how a server group spreads its members over hosts.
type GroupPolicy string

// The policies.
const (
	// AntiAffinity puts each member on a host of its own. One for which no host is
	// left has no capacity.
	AntiAffinity GroupPolicy = "anti-affinity"
	// SoftAntiAffinity spreads the members as far as the hosts allow.
	SoftAntiAffinity GroupPolicy = "soft-anti-affinity"
)

type group struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Policies []GroupPolicy `json:"policies"`
	Members  []string      `json:"members"`
}

type groupReply struct {
	Group group `json:"server_group"`
}

func (r *groupReply) complete() bool { return r.Group.ID != "" }

// groupName ends in the key's mark, since a group has no other place for it. It is
// a stored format.
func groupName(key billet.Key) string {
	return fmt.Sprintf("%.200s-%s", key.Name, key.Mark())
}

// EnsureServerGroup returns the ID of the key's server group, and creates it if
// there is none. The key's name tells an owner's groups apart, as "control-plane"
// might. It is safe to repeat and to race. Each call lists the groups, so save the ID.
//
// Nova cannot refuse a second group, so a create that lands after its retry leaves an
// empty twin. That is never returned, and goes with [Cloud.DeleteServerGroup].
//
// A group that exists with another policy is [billet.ErrConflict].
func (c *Cloud) EnsureServerGroup(ctx context.Context, key billet.Key, policy GroupPolicy) (id string, err error) {
	var errs field.Errors
	errs.Nest("key", key.Validate())
	if policy != AntiAffinity && policy != SoftAntiAffinity {
		errs.Add("policy", "must be %q or %q, not %s", AntiAffinity, SoftAntiAffinity, field.Quote(string(policy)))
	}
	if err := errs.Err(); err != nil {
		return "", err
	}
	unlock, err := c.groups.Lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer unlock()

	groups, err := c.markedGroups(ctx, key)
	if err == nil && len(groups) == 0 {
		groups, err = c.createGroup(ctx, key, policy)
	}
	if err != nil {
		return "", err
	}
	chosen := chooseGroup(groups)
	if !slices.Contains(chosen.Policies, policy) {
		return "", billet.Errorf(billet.ErrConflict,
			"server group %s of %s has the policy %s, not %s, and Nova cannot change that", chosen.ID, key, chosen.Policies, policy)
	}
	return chosen.ID, nil
}

// chooseGroup picks the same group for everyone: the one in use, or else the
// oldest, which Nova lists first. The lowest ID would change with a later create.
func chooseGroup(groups []group) group {
	return groups[max(0, slices.IndexFunc(groups, func(g group) bool { return len(g.Members) > 0 }))]
}

// createGroup creates a group, and returns all that the key then has. Names are not
// unique, so one that lost a race is taken back.
func (c *Cloud) createGroup(ctx context.Context, key billet.Key, policy GroupPolicy) ([]group, error) {
	var reply groupReply
	err := c.nova.do(ctx, call{
		op: "create server group", subject: key.Name, method: http.MethodPost, url: c.nova.url("os-server-groups"), reply: &reply,
		body: map[string]servergroups.CreateOpts{"server_group": {Name: groupName(key), Policies: []string{string(policy)}}},
	})
	if err != nil {
		return nil, err
	}
	groups, err := c.markedGroups(ctx, key)
	switch {
	case err != nil:
		return nil, err
	case len(groups) == 0:
		return []group{reply.Group}, nil
	case chooseGroup(groups).ID != reply.Group.ID:
		return groups, c.deleteGroup(ctx, reply.Group)
	}
	return groups, nil
}

// DeleteServerGroup deletes the key's server group, and any twin that a lost reply
// left. It returns nil if there is none. Members keep running, where they are.
func (c *Cloud) DeleteServerGroup(ctx context.Context, key billet.Key) error {
	var invalid field.Errors
	if invalid.Nest("key", key.Validate()); invalid.Err() != nil {
		return invalid.Err()
	}
	groups, err := c.markedGroups(ctx, key)
	errs := []error{err}
	for _, g := range groups {
		errs = append(errs, c.deleteGroup(ctx, g))
	}
	return billet.Join(errs...)
}

func (c *Cloud) markedGroups(ctx context.Context, key billet.Key) ([]group, error) {
	groups, _, err := list[group](ctx, c.nova.service, "server_groups", call{op: "list server groups", url: c.nova.url("os-server-groups")})
	mark := key.Mark()
	return slices.DeleteFunc(groups, func(g group) bool { return !strings.HasSuffix(g.Name, mark) }), err
}

func (c *Cloud) deleteGroup(ctx context.Context, g group) error {
	return ignore(billet.ErrNotFound, c.nova.do(ctx, call{
		op: "delete server group", subject: g.ID, method: http.MethodDelete, url: c.nova.url("os-server-groups", g.ID),
	}))
}
