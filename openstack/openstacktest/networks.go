package openstacktest

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// named is an image, network, subnet or security group.
type named struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Status    string   `json:"status,omitempty"`
	ProjectID string   `json:"project_id,omitempty"`
	NetworkID string   `json:"network_id,omitempty"`
	CIDR      string   `json:"cidr,omitempty"`
	Subnets   []string `json:"subnets,omitempty"`
}

type network struct {
	named
	subnets []*subnet
}

type subnet struct {
	named
	// last is the address handed out last. None is used twice.
	last netip.Addr
}

func (n *subnet) allocate() string {
	n.last = n.last.Next()
	return n.last.String()
}

func (s *Simulator) stockNetworks() {
	for _, name := range s.opts.Images {
		s.images = append(s.images, named{ID: s.newID("image"), Name: name, Status: "active"})
	}
	for _, u := range users() {
		for _, name := range append([]string{"default"}, s.opts.SecurityGroups...) {
			s.securityGroups = append(s.securityGroups, named{ID: s.newID("security group"), Name: name, ProjectID: u.ProjectID()})
		}
	}
	for _, from := range s.opts.Networks {
		n := &network{named: named{ID: s.newID("network"), Name: from.Name, Status: "ACTIVE", ProjectID: Tenant.ProjectID()}}
		if len(from.Subnets) == 0 {
			from.Subnets = []Subnet{{CIDR: fmt.Sprintf("10.%d.0.0/16", 100+len(s.networks))}}
		}
		for _, sub := range from.Subnets {
			id, gateway := s.newID("subnet"), netip.MustParsePrefix(sub.CIDR).Addr().Next()
			n.Subnets = append(n.Subnets, id)
			n.subnets = append(n.subnets, &subnet{named{ID: id, Name: sub.Name, ProjectID: n.ProjectID, NetworkID: n.ID, CIDR: sub.CIDR}, gateway})
		}
		s.networks = append(s.networks, n)
	}
}

func (s *Simulator) network(id string) *network {
	if i := slices.IndexFunc(s.networks, func(n *network) bool { return n.ID == id }); i >= 0 {
		return s.networks[i]
	}
	return nil
}

func (s *Simulator) hasSecurityGroup(u User, nameOrID string) bool {
	return slices.ContainsFunc(s.securityGroups, func(g named) bool {
		return g.ProjectID == u.ProjectID() && (g.ID == nameOrID || g.Name == nameOrID)
	})
}

// filtered answers with those of all that the query asks for.
func filtered(key string, query url.Values, all []named) reply {
	items := []named{}
	for _, n := range all {
		if matches(query, "id", n.ID) && matches(query, "name", n.Name) && matches(query, "status", n.Status) &&
			matches(query, "project_id", n.ProjectID) && matches(query, "network_id", n.NetworkID) {
			items = append(items, n)
		}
	}
	return reply{http.StatusOK, object{key: items}}
}

// matches applies one filter. The databases ignore case.
func matches(query url.Values, filter, value string) bool {
	return !query.Has(filter) || strings.EqualFold(query.Get(filter), value)
}

func (s *Simulator) routeNetworks() {
	const root = "/network/v2.0"
	s.route("GET /image/v2/images", func(r request) reply {
		query := r.URL.Query()
		if operator, name, ok := strings.Cut(query.Get("name"), ":"); ok {
			if query.Set("name", name); operator != "eq" {
				return reply{http.StatusBadRequest, object{"message": "Unable to filter by unknown operator '" + operator + "'."}}
			}
		}
		return filtered("images", query, s.images)
	})
	var networks, subnets []named
	for _, n := range s.networks {
		networks = append(networks, n.named)
		for _, sub := range n.subnets {
			subnets = append(subnets, sub.named)
		}
	}
	s.route("GET "+root+"/networks", func(r request) reply { return filtered("networks", r.URL.Query(), networks) })
	s.route("GET "+root+"/subnets", func(r request) reply { return filtered("subnets", r.URL.Query(), subnets) })
	s.route("GET "+root+"/security-groups", func(r request) reply {
		hidden := func(g named) bool { return r.user != Admin && g.ProjectID != r.user.ProjectID() }
		return filtered("security_groups", r.URL.Query(), slices.DeleteFunc(slices.Clone(s.securityGroups), hidden))
	})
	s.route("GET "+root+"/ports", s.listPorts)
	s.route("POST "+root+"/ports", s.createPort)
	s.route("DELETE "+root+"/ports/{id}", s.deletePort)
}
