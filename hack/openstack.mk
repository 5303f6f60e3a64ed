# Each target starts a real OpenStack on loopback and stops it again. To use your own
# cloud instead, set BILLET_CLOUDS_YAML; docs/openstack.md says what it needs.
.PHONY: test-openstack bench-openstack

test-openstack:
	hack/openstack/with-cloud.sh go test -tags integration -count=1 -timeout 20m -run '^TestRealCloud' ./openstack

bench-openstack:
	hack/openstack/with-cloud.sh go test -tags integration -timeout 30m -run '^$$' -bench '^BenchmarkRealCloud' -benchtime 1x ./openstack
