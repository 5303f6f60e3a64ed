package azure_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	sdklog "github.com/Azure/azure-sdk-for-go/sdk/azcore/log"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/headers"
)

const (
	feature = "AKSHTTPCustomFeatures"
	private = "Microsoft.ContainerService/PrivatePreview"
)

// carried returns the method of each request that had the feature header, in any spelling.
func carried(requests []billettest.Request) (methods []string) {
	for _, r := range requests {
		for name := range r.Header {
			if strings.EqualFold(name, feature) {
				methods = append(methods, r.Method)
			}
		}
	}
	return methods
}

func TestHeadersRideOnEveryWriteAndNothingElse(t *testing.T) {
	for createOnly, want := range map[bool]int{false: 6, true: 4} {
		simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
			r.sim.AddReservationGroup("rg", "crg", slots("", 9, 0))
			r.sim.Inject(billettest.Fault{Kind: billettest.Fail, Method: http.MethodPut})
			r.sim.FailOperations(azuretest.Failure{Code: "InternalError"})
			p, c := pool("work", 2, reserved), cluster("aks2")
			p.Headers, p.HeadersOnCreateOnly = parse(t, feature+"=a,"+feature+"=b"), createOnly
			c.Headers, c.HeadersOnCreateOnly = p.Headers, createOnly
			r.settle(p) // in three tries
			r.settleCluster(c)
			p.Spec.Count, c.Spec.Tier = new(int32(3)), "Standard"
			r.settle(p)
			r.settleCluster(c)
			r.remove(p)

			require.Equal(t, 6, r.puts())
			require.Positive(t, r.sim.Count(http.MethodGet, "/operations/"))
			assert.Equal(t, strings.Fields(strings.Repeat("PUT ", want)), carried(r.sim.Requests()))
			for _, put := range r.sentPuts()[:want] {
				assert.Subset(t, put.Header, http.Header{feature: {"a,b"}}, "the name keeps its spelling")
			}
		})
	}
}

func TestHeadersStayWithTheirOwnResource(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		r.sim.SetLatency(func(billettest.Request) time.Duration { return time.Second })
		ctx := headers.NewContext(t.Context(), parse(t, "Pool=ambient"))
		var wg sync.WaitGroup
		for i := range 10 {
			req := pool(fmt.Sprint("p", i), 1)
			if i > 0 {
				req.Headers = parse(t, "Pool="+req.Key.Name)
			}
			wg.Go(func() {
				_, err := r.aks.EnsurePool(ctx, req)
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		require.Equal(t, 10, r.puts())
		for _, sent := range r.sim.Requests() {
			want := ""
			if _, name, _ := strings.Cut(sent.Path, "/agentPools/"); sent.Method == http.MethodPut && name != "p0" {
				want = name
			}
			assert.Equal(t, want, sent.Header.Get("Pool"), sent.Path)
		}
	})
}

func TestChangedHeadersAreNoticedWithoutAWebhook(t *testing.T) {
	for _, c := range [][2]string{{"A=1", "A=2"}, {"A=1", ""}, {"", "A=1"}} {
		simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
			req := pool("work", 2)
			req.Headers = parse(t, c[0])
			r.settle(req)
			req.Headers, req.Spec.Count, req.Journal = parse(t, c[1]), new(int32(3)), &billet.MemoryJournal{}
			_, err := r.ensure(req)
			assert.Equal(t, []string{"headers"}, paths(err))
			assert.Equal(t, 1, r.puts())
		})
	}
}

func TestHeaderValuesStayOutOfLogsErrorsAndTheJournal(t *testing.T) {
	var out bytes.Buffer
	sdklog.SetEvents(sdklog.EventRequest, sdklog.EventResponse)
	sdklog.SetListener(func(_ sdklog.Event, message string) { out.WriteString(message) })
	defer sdklog.SetListener(nil)
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		r.sim.Inject(billettest.Fault{
			Kind: billettest.Fail, Method: http.MethodPut, Status: 400, Body: `{"code": "PreviewFeatureNotRegistered", "message": "Register ` + private + `."}`,
		})
		r.sim.FailOperations(azuretest.Failure{Code: "BadFeature", Message: "'" + private + "' is unknown."})
		req := pool("work", 2)
		req.Headers = parse(t, feature+"=other,"+feature+"="+private)
		r.converge(func(ctx context.Context) (time.Duration, error) {
			logger := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))
			status, err := r.aks.EnsurePool(billet.WithLogger(ctx, logger), req)
			fmt.Fprintln(&out, status, err, req.Journal.Load(), r.sim.Body(poolID("work")))
			return status.RequeueAfter, err
		})
	})
	for _, want := range []string{"OUTGOING REQUEST", "create pool", "Register ***.", "'***' is unknown"} {
		assert.Contains(t, out.String(), want)
	}
	assert.NotContains(t, out.String(), "PrivatePreview")
}

func TestHeadersDoNotFollowARedirectToAnotherHost(t *testing.T) {
	sim := azuretest.New(nil)
	sim.AddCluster("rg", "aks1")
	other := billettest.NewWire(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }), nil)
	elsewhere := httptest.NewTLSServer(other)
	defer elsewhere.Close()
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			sim.ServeHTTP(w, r)
			return
		}
		assert.Equal(t, private, r.Header.Get(feature))
		http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}))
	defer front.Close()
	req, opts := pool("work", 1), azuretest.ClientOptionsFor(front)
	req.Headers = parse(t, feature+"="+private)

	aks, err := azure.New(azuretest.SubscriptionID, sim.Credential(), &azure.Options{Client: opts})
	require.NoError(t, err)
	_, err = aks.EnsurePool(t.Context(), req)
	require.ErrorContains(t, err, "refused a redirect")
	assert.Empty(t, other.Requests())

	opts.Transport = azure.HeaderClient(front.Client())
	client, err := armcontainerservice.NewAgentPoolsClient(azuretest.SubscriptionID, sim.Credential(), opts)
	require.NoError(t, err)
	_, err = client.BeginCreateOrUpdate(headers.NewContext(t.Context(), req.Headers), "rg", "aks1", "work", armcontainerservice.AgentPool{}, nil)
	require.Error(t, err)
	assert.Len(t, other.Requests(), 1, "the caller's own client follows it")
	assert.Empty(t, carried(other.Requests()))
}

type ownTransport struct{ *http.Client }

func TestHeadersAreRefusedOnATransportThatHidesItsRedirects(t *testing.T) {
	sim := azuretest.New(nil)
	sim.AddCluster("rg", "aks1")
	opts := sim.ClientOptions()
	opts.Transport = ownTransport{sim.HTTPClient()}
	aks, err := azure.New(azuretest.SubscriptionID, sim.Credential(), &azure.Options{Client: opts})
	require.NoError(t, err)
	req := pool("work", 1)
	_, err = aks.EnsurePool(t.Context(), req)
	require.NoError(t, err)
	req.Headers = parse(t, "A=1")
	_, err = aks.EnsurePool(t.Context(), req)
	assert.Equal(t, []string{"headers"}, paths(err))
}

// fetchingCredential asks for its token through the client that it is given.
type fetchingCredential struct {
	azcore.TokenCredential
	client *http.Client
	set    headers.Set
}

func (c fetchingCredential) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	req, err := http.NewRequestWithContext(headers.NewContext(ctx, c.set), http.MethodPost, "https://login.test/tenant/oauth2/v2.0/token", nil)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	return c.TokenCredential.GetToken(ctx, opts)
}

func TestTheLayerOnTheCallersOwnClient(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		// The simulator has no provider registration, so that is answered in front of it.
		wire := billettest.NewWire(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if strings.Contains(req.URL.Path, "/resourceGroups/") || strings.Contains(req.URL.Path, "/operations/") {
				r.sim.ServeHTTP(w, req)
				return
			}
			_, _ = io.WriteString(w, `{"registrationState": "Registered"}`)
		}), nil)
		wire.Inject(
			billettest.Fault{Kind: billettest.Fail, Method: http.MethodPut, Status: 409, Body: `{"error": {"code": "MissingSubscriptionRegistration"}}`},
			billettest.Fault{Kind: billettest.Fail, Method: http.MethodPut},
		)
		set, layer, opts := parse(t, feature+"="+private), azure.HeaderClient(wire.HTTPClient()), r.sim.ClientOptions()
		opts.Transport = layer
		client, err := armcontainerservice.NewAgentPoolsClient(azuretest.SubscriptionID, fetchingCredential{r.sim.Credential(), layer, set}, opts)
		require.NoError(t, err)

		ctx := headers.NewContext(t.Context(), set)
		creating, err := client.BeginCreateOrUpdate(ctx, "rg", "aks1", "work", armcontainerservice.AgentPool{
			Properties: &armcontainerservice.ManagedClusterAgentPoolProfileProperties{VMSize: new(d4)},
		}, nil)
		require.NoError(t, err)
		_, err = creating.PollUntilDone(ctx, nil)
		require.NoError(t, err)
		deleting, err := client.BeginDelete(ctx, "rg", "aks1", "work", nil)
		require.NoError(t, err)
		_, err = deleting.PollUntilDone(ctx, nil)
		require.NoError(t, err)

		for _, path := range []string{"/token", "/register", "/operations/"} {
			assert.Positive(t, wire.Count("", path), path)
		}
		assert.Equal(t, []string{"PUT", "PUT", "PUT"}, carried(wire.Requests()))
	})
}

func TestHeaderScope(t *testing.T) {
	for request, want := range map[string]bool{
		"PUT " + clusterID:                                      true,
		"PATCH " + clusterID:                                    true,
		"PUT " + strings.ToLower(poolID("a")):                   true,
		"POST " + poolID("a") + "/abort":                        false,
		"PUT " + poolID("a") + "/machines/m":                    false,
		"PUT " + clusterID + "/maintenanceConfigurations/night": false,
		"PUT " + subnet:                                         false,
		"PUT " + subnet + "?x=" + clusterID:                     false,
	} {
		method, target, _ := strings.Cut(request, " ")
		assert.Equal(t, want, azure.HeaderScope{}.Covers(httptest.NewRequestWithContext(t.Context(), method, target, nil)), request)
	}
}
