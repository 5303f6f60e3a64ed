package azure_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

func TestAPoolIsMadeAsItsSpecSays(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		assert.Empty(t, r.sim.Requests(), "New makes no request")
		req := pool("work", 3, reservation.Spot)
		s := &req.Spec
		s.Spot, s.Version, s.Zones, s.SubnetID = azure.Spot{MaxPrice: "0.04251", Deallocate: true}, "v1.32.5", []string{"1", "2"}, subnet
		s.Autoscaling, s.OSSKU, s.OSDiskGiB, s.MaxPods = &azure.Autoscaling{MinCount: 1, MaxCount: 9}, "AzureLinux", 64, 30
		s.Labels, s.Tags, s.Taints = map[string]string{"a": "b"}, map[string]string{"team": "ml"}, []azure.Taint{{Key: "gpu", Effect: "NoSchedule"}}

		status, err := r.ensure(req)
		require.NoError(t, err)
		assert.Equal(t, machine.Provisioning, status.State)
		put := r.sentPuts()[0]
		assert.Equal(t, "*", put.Header.Get("If-None-Match"))
		assert.Equal(t, "2025-02-01", put.Query.Get("api-version"))
		assert.JSONEq(t, `{"properties": {
			"type": "VirtualMachineScaleSets", "mode": "User", "osType": "Linux", "osSKU": "AzureLinux", "osDiskSizeGB": 64, "maxPods": 30,
			"vmSize": "Standard_D4s_v5", "count": 3, "enableAutoScaling": true, "minCount": 1, "maxCount": 9,
			"scaleSetPriority": "Spot", "spotMaxPrice": 0.04251, "scaleSetEvictionPolicy": "Deallocate",
			"orchestratorVersion": "1.32.5", "availabilityZones": ["1", "2"], "vnetSubnetID": "`+subnet+`",
			"nodeLabels": {"a": "b"}, "nodeTaints": ["gpu=:NoSchedule"],
			"tags": {"team": "ml", "billet-owner": "`+req.Key.Owner.Mark()+`", "billet-key": "`+req.Key.Mark()+`",
				"billet-headers": "`+req.Headers.Digest()+`"}}}`, put.Body)

		assert.Equal(t, azure.PoolStatus{
			Status: azure.Status{State: machine.Running, ID: poolID("work")},
			Flavor: d4, Count: 3, Version: "1.32.5", Capacity: machine.Capacity{Strategy: reservation.Spot},
		}, r.settle(req))
		assert.Equal(t, 1, r.puts())
		assert.Zero(t, r.sim.Count("", "Microsoft.Compute"), "a named size on spot needs no catalog and no reservations")
	})
}

func TestASettledSpotPoolWithAutoscalingSendsNoPUT(t *testing.T) {
	withAndWithoutETags(t, func(t *testing.T, r *rig) {
		req := pool("spot", 2, reservation.Spot)
		s := &req.Spec
		s.Flavor.Name, s.Autoscaling, s.Version, s.SubnetID = "standard_d4s_v5", &azure.Autoscaling{MaxCount: 10}, "1.32", subnet
		s.Zones, s.Labels, s.Tags = []string{"2", "1"}, map[string]string{"empty": ""}, map[string]string{"Team": "ml"}
		s.Taints = []azure.Taint{{Key: "a", Value: "b", Effect: "NoExecute"}}
		r.poolHook = func(p *armcontainerservice.AgentPool) {
			p.Properties.OSDiskSizeGB, p.Properties.EnableUltraSSD = new(int32(0)), new(false)
			p.Properties.NodeTaints = append(p.Properties.NodeTaints, new("hook=1:NoSchedule"))
			p.Properties.UpgradeSettings = &armcontainerservice.AgentPoolUpgradeSettings{DrainTimeoutInMinutes: new(int32(5))}
		}
		r.settle(req)
		r.sim.Patch(poolID("spot"), `{"properties": {"count": 7, "vmSize": "Standard_D4s_v5", "availabilityZones": ["1", "2"],
			"enableUltraSSD": null, "tags": {"cost-centre": "42", "Team": null, "team": "ml"}}}`)
		journal := req.Journal.Load()
		for i := range 100 {
			time.Sleep(31 * time.Second)
			if i == 50 {
				r.sim.Patch(poolID("spot"), `{"properties": {"orchestratorVersion": "1.33.1", "currentOrchestratorVersion": "1.33.1"}}`)
				r.restart()
			}
			status, err := r.ensure(req)
			require.NoError(t, err)
			require.Equal(t, azure.Status{State: machine.Running, ID: poolID("spot")}, status.Status)
			require.EqualValues(t, 7, status.Count)
		}
		assert.Equal(t, 1, r.puts())
		assert.Equal(t, journal, req.Journal.Load())
	})
}

func TestAnUpdateRemovesWhatWasOursAndKeepsTheRest(t *testing.T) {
	withAndWithoutETags(t, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		s := &req.Spec
		s.Autoscaling, s.Labels, s.Tags = &azure.Autoscaling{MinCount: 1, MaxCount: 5}, map[string]string{"a": "b"}, map[string]string{"ours": "1"}
		s.Taints = []azure.Taint{{Key: "a", Effect: "NoSchedule"}}
		r.settle(req)
		r.sim.Patch(poolID("work"), `{"properties": {"count": 4, "tags": {"theirs": "2"}, "localDNSProfile": {"mode": "Required"},
			"upgradeSettings": {"maxUnavailable": "1"}}}`)

		s.Autoscaling, s.Labels, s.Tags, s.Taints, s.Count, s.Version = nil, nil, nil, nil, nil, "1.33"
		r.settle(req)
		live := r.live("work")
		assert.Empty(t, live.NodeLabels)
		assert.Empty(t, live.NodeTaints)
		assert.False(t, *live.EnableAutoScaling)
		assert.Nil(t, live.MinCount)
		assert.EqualValues(t, 4, *live.Count)
		assert.Equal(t, "1.33", *live.OrchestratorVersion)
		assert.NotContains(t, live.Tags, "ours")
		assert.Contains(t, live.Tags, "theirs")
		assert.Contains(t, r.sim.Body(poolID("work")), `"localDNSProfile":{"mode":"Required"}`)
		assert.Contains(t, r.sim.Body(poolID("work")), `"maxUnavailable":"1"`)
		assert.Equal(t, 2, r.puts())
		assert.Equal(t, live.ETag != nil, r.sentPuts()[1].Header.Get("If-Match") != "")
	})
}

func TestDriftIsMended(t *testing.T) {
	for name, patch := range map[string]string{
		"count":             `{"count": 5}`,
		"label's value":     `{"nodeLabels": {"a": "B"}}`,
		"extra label":       `{"nodeLabels": {"A": "b"}}`,
		"empty label":       `{"nodeLabels": {"empty": null}}`,
		"extra taint":       `{"nodeTaints": ["x=y:NoSchedule"]}`,
		"tag":               `{"tags": {"team": "ML"}}`,
		"field of the hook": `{"scaleDownMode": "Delete"}`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, azuretest.Options{NoETags: true}, func(t *testing.T, r *rig) {
				req := pool("work", 2)
				req.Spec.Labels, req.Spec.Tags = map[string]string{"a": "b", "empty": ""}, map[string]string{"team": "ml"}
				r.poolHook = func(p *armcontainerservice.AgentPool) {
					p.Properties.ScaleDownMode = new(armcontainerservice.ScaleDownModeDeallocate)
				}
				r.settle(req)
				before := r.live("work")
				r.sim.Patch(poolID("work"), `{"properties": `+patch+`}`)
				time.Sleep(time.Minute)
				r.settle(req)
				assert.Equal(t, before, r.live("work"))
			})
		})
	}
}

func TestAChangeThatRacesAnUpdateIsNotLost(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		r.settle(req)
		r.sim.SetLatency(func(req billettest.Request) time.Duration {
			if req.Method == http.MethodPut {
				return 4 * time.Second
			}
			return 0
		})
		time.AfterFunc(time.Second, func() { r.sim.Patch(poolID("work"), `{"properties": {"tags": {"theirs": "1"}}}`) })
		req.Spec.Count = new(int32(3))
		status, err := r.ensure(req)
		require.NoError(t, err, "busy is a requeue")
		assert.Positive(t, status.RequeueAfter)
		assert.Equal(t, http.StatusPreconditionFailed, r.sentPuts()[1].Status)
		assert.EqualValues(t, 3, r.settle(req).Count)
		assert.Contains(t, r.live("work").Tags, "theirs")
	})
}

func TestAnImmutableChangeIsRefusedBeforeAnyCall(t *testing.T) {
	for path, change := range map[string]func(*azure.PoolSpec){
		"flavor":            func(s *azure.PoolSpec) { s.Flavor.Name = "Standard_D8s_v5" },
		"capacity.strategy": func(s *azure.PoolSpec) { s.Capacity.Strategy = reservation.Strategies{reservation.Spot} },
		"os":                func(s *azure.PoolSpec) { s.OS = azure.Windows },
		"osSKU":             func(s *azure.PoolSpec) { s.OSSKU = "AzureLinux" },
		"osDiskGiB":         func(s *azure.PoolSpec) { s.OSDiskGiB = 256 },
		"maxPods":           func(s *azure.PoolSpec) { s.MaxPods = 50 },
		"zones":             func(s *azure.PoolSpec) { s.Zones = []string{"1"} },
		"subnetID":          func(s *azure.PoolSpec) { s.SubnetID = subnet },
	} {
		t.Run(path, func(t *testing.T) {
			simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
				req := pool("work", 2)
				r.settle(req)
				old, calls := *req.Spec.DeepCopy(), r.sim.Count("", "")
				change(&req.Spec)
				assert.Equal(t, []string{path}, paths(req.Spec.ValidateUpdate(old)))

				r.restart()
				status, err := r.ensure(req)
				assert.Equal(t, []string{"spec." + path}, paths(err))
				assert.Zero(t, status.RequeueAfter)
				assert.Equal(t, calls, r.sim.Count("", ""))

				req.Journal = &billet.MemoryJournal{}
				_, err = r.ensure(req)
				require.ErrorIs(t, err, billet.ErrInvalid, "without the journal, the pool itself shows it")
				assert.Equal(t, 1, r.puts())
			})
		})
	}
}

func TestAHookCannotChangeMarksSizeOrCapacity(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		r.poolHook = func(p *armcontainerservice.AgentPool) {
			p.Properties.Tags = map[string]*string{"Billet-Key": new("mine"), "hook": new("1")}
			p.Properties.VMSize, p.Properties.ScaleSetPriority = new("Standard_D8s_v5"), new(armcontainerservice.ScaleSetPrioritySpot)
		}
		status := r.settle(req)
		assert.Equal(t, d4, status.Flavor)
		assert.Equal(t, reservation.OnDemand, status.Capacity.Strategy)
		assert.Equal(t, map[string]*string{
			"hook": new("1"), "billet-owner": new(req.Key.Owner.Mark()), "billet-key": new(req.Key.Mark()), "billet-headers": new(req.Headers.Digest()),
		}, r.live("work").Tags)
	})
}

func TestAPoolWithoutOurMarksIsNeverTouched(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		unmarked := pool("system", 3)
		status, err := r.ensure(unmarked)
		require.ErrorIs(t, err, billet.ErrConflict)
		assert.Empty(t, status.Flavor)
		_, err = r.aks.DeletePool(t.Context(), unmarked.Cluster, unmarked.Key, unmarked.Journal)
		require.ErrorIs(t, err, billet.ErrConflict)
		assert.Zero(t, r.puts())

		r.settle(pool("work", 2))
		other := pool("work", 3)
		other.Key.Owner, other.Adopt = "staging", true
		_, err = r.ensure(other)
		require.ErrorIs(t, err, billet.ErrConflict)
		r.remove(other)
		assert.Equal(t, 1, r.puts())
		assert.Zero(t, r.deletes())

		unmarked.Adopt, unmarked.Spec.Mode = true, azure.System
		assert.EqualValues(t, 3, r.settle(unmarked).Count)
		assert.Equal(t, unmarked.Key.Mark(), *r.live("system").Tags["billet-key"])
	})
}

func TestALostJournalIsRebuiltWithNoWrite(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		req.Spec.Flavor = flavor.Spec{VCPUs: 4, MemoryMiB: 8192}
		r.settle(req)
		r.restart()
		req.Journal = &billet.MemoryJournal{}
		assert.Equal(t, d4, r.settle(req).Flavor)

		req.Journal, req.Spec.Flavor.VCPUs = &billet.MemoryJournal{}, 8
		_, err := r.ensure(req)
		assert.Equal(t, []string{"spec.flavor"}, paths(err))
		assert.Equal(t, 1, r.puts())
	})
}

func TestAPoolThatWasUpIsNotMadeAgain(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		r.settle(req)
		r.remove(pool("work", 2)) // with another journal
		status, err := r.hammer(req, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, machine.Gone, status.State)

		never := pool("never", 2)
		r.remove(never)
		status, err = r.ensure(never)
		require.NoError(t, err)
		assert.Equal(t, machine.Gone, status.State, "a delete finishes the key")
		assert.Equal(t, 1, r.puts())
	})
}

func TestAPoolNeedsItsCluster(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		req.Cluster.Name = "absent"
		_, err := r.ensure(req)
		require.ErrorIs(t, err, billet.ErrNotFound)
		r.remove(req)

		r.sim.Patch(clusterID, `{"properties": {"provisioningState": "Upgrading"}}`)
		status, err := r.hammer(pool("work", 2), time.Minute)
		require.NoError(t, err)
		assert.Equal(t, machine.Pending, status.State)
		assert.Equal(t, "waiting for the cluster, which is Upgrading", status.Reason)
		assert.Zero(t, r.puts())
	})
}

func TestAStoppedPoolIsNotUpdated(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := pool("work", 2)
		r.settle(req)
		r.sim.Patch(poolID("work"), `{"properties": {"count": 0, "powerState": {"code": "Stopped"}}}`)
		status, err := r.hammer(req, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, machine.Stopped, status.State)
		assert.Equal(t, 1, r.puts())
	})
}
