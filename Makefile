export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
CLOUD ?= scaleway

.PHONY: build test lint sandbox

build:
	go build -o ipctl ./cmd/ipctl

# Tests need a real kube-apiserver and etcd: KUBEBUILDER_ASSETS if set, else they are installed into .tools.
test: build
	scripts/tool kube-apiserver kubectl helm moto_server
	IPCTL_TEST_BINARY=$(CURDIR)/ipctl go test -count=1 -timeout 40m ./...

lint:
	scripts/tool golangci-lint
	.tools/bin/golangci-lint run ./...
	go vet ./...

sandbox: build
	scripts/tool kube-apiserver
	go build -o .tools/bin/ipctl-sim ./cmd/ipctl-sim
	.tools/bin/ipctl-sim -cloud $(CLOUD) -env-file .tools/sandbox.env $(SANDBOX_FLAGS)
