package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/openstack"
)

// loan is the flavor admin, as one tenant gets it.
type loan struct {
	compute *gophercloud.ServiceClient
	allow   func(openstack.Privilege) bool
	// id changes with the admin's login and what it allows.
	id string
	// withheld says why the tenant gets nothing. The other fields are then empty.
	withheld string
}

// flavorAdmin lends the operator's credential to a tenant, if its Secret lists the
// namespace and both use the same Keystone and Nova. On an error it lends nothing.
func (p *Pool) flavorAdmin(ctx context.Context, namespace string, tenant openstack.Clients) (loan, error) {
	none := loan{withheld: "the operator has set up no flavor admin"}
	if p.opts.FlavorAdmin.Name == "" {
		return none, nil
	}
	secret, err := p.secret(ctx, p.opts.FlavorAdmin)
	if errors.Is(err, billet.ErrNotFound) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	if !listed(text(secret, "namespaces"), namespace) {
		return loan{withheld: fmt.Sprintf("the flavor admin's Secret does not list namespace %s", namespace)}, nil
	}
	admin, err := p.logIn(ctx, secret, text(secret, "cloud"), nil)
	if err != nil {
		return none, fmt.Errorf("flavor admin: %w", err)
	}
	if !admin.SameCloud(tenant) {
		return loan{withheld: "the flavor admin is for another Keystone or Nova"}, nil
	}
	allowed := text(secret, "allow")
	return loan{compute: admin.Compute, id: digest(admin.id, allowed), allow: func(privilege openstack.Privilege) bool {
		if privilege.Public {
			return listed(allowed, "visibility=public")
		}
		return listed(allowed, "extraSpecs."+privilege.Key+"="+privilege.Value)
	}}, nil
}

// listed reports whether name is in a list that commas or white space separate. An
// item that ends in "*" stands for all that begins with the rest of it.
func listed(list, name string) bool {
	return slices.ContainsFunc(split(list), func(item string) bool {
		prefix, open := strings.CutSuffix(item, "*")
		return item == name || open && strings.HasPrefix(name, prefix)
	})
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
