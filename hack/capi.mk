# The Cluster API provider, which is a module of its own in capi/.
.PHONY: generate-capi lint-capi test-capi-unit test-capi release

generate-capi: $(CONTROLLER_GEN)
	cd capi && $(CONTROLLER_GEN) object crd rbac:roleName=billet-manager webhook \
		paths='./api/...;./internal/controller;./internal/manager;./internal/webhook' \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac output:webhook:dir=config/webhook

lint-capi: $(GOLANGCI_LINT)
	cd capi && go mod tidy -diff
	cd capi && go vet -tags integration ./...
	cd capi && $(GOLANGCI_LINT) run --config ../.golangci.yml ./...

test-capi-unit:
	cd capi && go test ./...

# Each package starts an API server of its own, so they run one at a time.
test-capi:
	hack/capi/assets.sh
	hack/openstack/with-cloud.sh go -C capi test -tags integration -count=1 -p 1 -timeout 40m ./...
