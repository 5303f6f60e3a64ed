# The Cluster API provider, which is a module of its own in capi/.
.PHONY: clusterctl generate-capi lint-capi test-capi-unit test-capi release

CLUSTERCTL := $(CURDIR)/bin/clusterctl
RELEASE_DIR ?= out
VERSION ?= v0.1.0
IMAGE ?= billet-manager:$(VERSION)

generate-capi: $(CONTROLLER_GEN)
	cd capi && $(CONTROLLER_GEN) object crd rbac:roleName=billet-manager webhook \
		paths='./api/...;./internal/controller;./internal/manager;./internal/webhook' \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac output:webhook:dir=config/webhook
	cd capi/examples/aks-pool && $(CONTROLLER_GEN) object crd rbac:roleName=aks-pool webhook paths=. output:artifacts:config=config

lint-capi: $(GOLANGCI_LINT)
	cd capi && go mod tidy -diff
	cd capi && go vet -tags integration ./...
	cd capi && $(GOLANGCI_LINT) run --config ../.golangci.yml ./...

# Never cached: a test reads docs/, and Go does not notice changes outside the module.
test-capi-unit:
	cd capi && go test -race -count=1 ./...

# Each package starts an API server of its own, so they run one at a time.
test-capi: $(CLUSTERCTL) $(CURDIR)/bin/kustomize
	hack/capi/assets.sh
	hack/openstack/with-cloud.sh go -C capi test -tags integration -count=1 -p 1 -timeout 40m ./...

release: $(CURDIR)/bin/kustomize
	hack/capi/release.sh '$(RELEASE_DIR)' '$(VERSION)' '$(IMAGE)'

clusterctl: $(CLUSTERCTL)

$(CLUSTERCTL): capi/go.mod
	go -C capi build -o $@ sigs.k8s.io/cluster-api/cmd/clusterctl
	touch $@
