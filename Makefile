# Tools are pinned by the modfiles in hack/tools, and built into bin/ on first use.
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint
CONTROLLER_GEN := $(CURDIR)/bin/controller-gen

.PHONY: test lint generate

test:
	go test -race ./...

lint: $(GOLANGCI_LINT)
	go mod tidy -diff
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	hack/check-generated.sh

generate: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object paths=./...

$(GOLANGCI_LINT): hack/tools/golangci-lint.mod
	go build -modfile $< -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(CONTROLLER_GEN): hack/tools/controller-gen.mod
	go build -modfile $< -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen

include $(wildcard hack/*.mk)
