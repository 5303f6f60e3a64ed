# Tools are pinned by the modfiles in hack/tools, and built into bin/ on first use.
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint
CONTROLLER_GEN := $(CURDIR)/bin/controller-gen

# golangci-lint keys its cache by content but stores absolute paths, so a shared cache
# replays another checkout's findings, which the exclusions by path then miss. The
# second CURDIR gives a moved or copied checkout a new cache too.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache$(CURDIR)
# Those paths come from PWD, which may lead through a link where CURDIR does not.
export PWD := $(CURDIR)

.PHONY: test lint generate api bench test-install

# Every test that needs no server, in both modules.
test: test-capi-unit
	go test -race -timeout 30m ./...

lint: $(GOLANGCI_LINT) $(CONTROLLER_GEN) lint-capi
	go mod tidy -diff
	go vet -tags integration ./...
	$(GOLANGCI_LINT) run ./...
	hack/check-lint-cache.sh
	hack/check-generated.sh
	hack/check-api.sh
	go run ./hack/doccheck

generate: $(CONTROLLER_GEN) generate-capi generate-flavors
	$(CONTROLLER_GEN) object $(foreach p,flavor reservation machine azure metal openstack,paths=./$(p))

# Records additions to the exported API in api.txt.
api:
	hack/check-api.sh --record

bench:
	go test -run '^$$' -bench . -timeout 2h ./internal/bench ./azure

test-install:
	hack/test-install.sh

$(GOLANGCI_LINT): hack/tools/golangci-lint.mod
	go build -modfile $< -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(CONTROLLER_GEN): hack/tools/controller-gen.mod
	go build -modfile $< -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen

include $(wildcard hack/*.mk)
