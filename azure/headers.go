package azure

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/internal/apicall"
)

var clusterOrPoolPath = regexp.MustCompile(
	`(?i)/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.ContainerService/managedClusters/[^/]+(/agentPools/[^/]+)?/?$`)

// HeaderScope is the [headers.Scope] of AKS.
type HeaderScope struct{}

// Covers reports whether req creates or updates a managed cluster or an agent pool.
func (HeaderScope) Covers(req *http.Request) bool {
	return (req.Method == http.MethodPut || req.Method == http.MethodPatch) && clusterOrPoolPath.MatchString(req.URL.EscapedPath())
}

// HeaderClient returns a copy of base, which may be nil, that adds the headers of
// [headers.NewContext] to the requests that [HeaderScope] covers. Make it the
// Transport in the client options of any major version of armcontainerservice.
//
// A [Provisioner] does this for itself.
func HeaderClient(base *http.Client) *http.Client {
	var client http.Client
	if base != nil {
		client = *base
	}
	client.Transport = &headers.Transport{Scope: HeaderScope{}, Base: client.Transport}
	return &client
}

// redact takes the values of set out of a message from AKS, which may quote them.
func redact(message string, set headers.Set) string {
	var values []string
	for _, value := range set.All() {
		values = append(values, strings.Split(value, ",")...)
	}
	return apicall.Redact(message, values...)
}
