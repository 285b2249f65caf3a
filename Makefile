TOOLS := .tools/bin
# A shared cache replays findings with the paths of other checkouts.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
# On a cold cache compiling is a third of the tests' time. With the release's settings everywhere it
# happens once, and it is quicker without debug data and with a lazy collector.
# The tag leaves a shortcut for gRPC out of Google's storage client, and with it a seventh of the operator's program.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -tags=disable_grpc_modules -trimpath -gcflags=all=-dwarf=false
export GOGC := 400

.PHONY: build build-race demo dev run test-quick test test-all test-long test-aws test-image test-race test-setups test-upgrade soak bench dist tools offline-tools generate fmt vet lint check-generated

build: ## Build both programs into bin/.
	go build -o bin/ ./cmd/...

demo: ## Show the main job on a throwaway API server and PostgreSQL.
	hack/tools.sh run
	go run ./hack/demo

dev: ## The demo, left running until Ctrl-C.
	hack/tools.sh run
	go run ./hack/demo -stay

run: ## Run the operator from source, against the current kubeconfig. ARGS are its flags.
	go run ./cmd/lota-operator $(ARGS)

tools:
	hack/tools.sh run test

# QUICK start no server. The tests of SLOW, and those in files with the tag long, are left to test-all.
QUICK = $(filter-out %/install %/state,$(shell go list ./api/... ./cmd/... ./config/... ./controllers/... ./internal/...))
SLOW := ./test/deploy ./test/engines ./test/modules ./test/schemas
LONG = ^($(shell grep -rl --include='*_test.go' '^//go:build long' internal test | xargs grep -ho '^func Test\w*' | cut -c6- | paste -sd'|'))$$

test-quick: tools ## Run the pure packages, and the pipeline in memory.
	go test -vet=off $(QUICK)

# The end-to-end tests, which are the longest, run beside one other package at a time.
test: test-quick ## Run those, a longer walk, and the main end-to-end tests.
	go test -vet=off ./internal/reconcile -run TestNoSequence -length 2
	go build -o bin/ ./cmd/... ./test/testprovider
	go test -p 2 -parallel 4 -vet=off -timeout 20m ./test/e2e ./test/plugin ./internal/install ./internal/state ./test/harness

test-all: test test-long test-image test-aws test-race ## Run every test.

test-long: tools ## Run the slow packages, and the tests with the tag long, which include the upgrades.
	go test -p 2 -parallel 4 -vet=off -timeout 30m $(SLOW)
	go test -p 2 -parallel 4 -vet=off -timeout 30m -tags long -run '$(LONG)' ./test/e2e ./test/plugin ./internal/reconcile

test-setups: tools ## Run the tests of the Workspace engine on OpenTofu, and with a process for each operation.
	go test -parallel 4 -vet=off -timeout 40m ./test/engines -all-setups
	go test -parallel 4 -vet=off -timeout 40m -tags long ./test/e2e -run '/Workspace' -cli=tofu
	go test -parallel 4 -vet=off -timeout 40m -tags long ./test/e2e -run '/Workspace' -unshared

# Go's cache of results knows nothing of what the image is built from.
test-image: tools ## Build the Dockerfile, and run it as Compose and the chart do. ENGINE is docker, podman or buildah.
	go test -count=1 -parallel 2 -vet=off -timeout 20m -tags image ./test/image -engine=$(ENGINE)

# The race detector needs a C compiler, and a build of everything that is its own.
build-race:
	CGO_ENABLED=1 go build -race -o bin/race/ ./cmd/lota-operator

RACE_E2E := TestAMoveAcross|TestASlowPlan|TestAnOldCopyStays|TestObjectsThatAreDeletedAsSoon|TestRandomKills|TestObjectsThatShareAParent|TestAFinalizerThatIsStrippedDuring|TestRotatedSecrets|TestAPreviewIsNoWay
RACE_PURE := ledger rules tfmodule words schedule redact status document problem tfstate
test-race: tools build-race ## Run the pure packages, and a part of the end-to-end tests, under the race detector.
	CGO_ENABLED=1 go test -race -vet=off $(addprefix ./internal/,$(RACE_PURE))
	go test -parallel 4 -vet=off -timeout 20m -tags long ./test/e2e ./test/plugin -run '$(RACE_E2E)' -operator=$(CURDIR)/bin/race/lota-operator

test-upgrade: tools ## Replace earlier releases, built from the Git history, under live objects.
	go test -vet=off -timeout 20m -tags long ./test/e2e -run TestAnUpgrade

# These run where there is no network but loopback, so all that they build is fetched first.
offline-tools: tools
	hack/tools.sh aws
	go list -deps ./cmd/... ./test/testprovider >/dev/null

test-aws: offline-tools ## Run the aws provider against an emulator.
	go test -p 1 -parallel 4 -vet=off -timeout 30m -tags aws -exec $(CURDIR)/hack/loopback.sh -run AWS ./test/aws ./test/engines ./test/plugin

soak: tools ## Walk further, and kill a process 1,000 times while the operator works. SEED picks other edits.
	go test -timeout 1h -count=1 -v ./internal/reconcile -run TestNoSequence -length 3
	go test -timeout 3h -count=1 -v -tags long ./test/e2e -run TestRandomKills -kills 1000 -seed $(or $(SEED),1)

bench: GOGC := 100
bench: offline-tools ## Measure speed and memory; see docs/project/performance.md.
	go test -timeout 3h -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -exec $(CURDIR)/hack/loopback.sh ./test/bench

dist: tools ## Build the release archives and the chart into dist/.
	hack/dist.sh

generate: ## Rewrite every generated file.
	hack/generate.sh

check-generated: ## Fail if a generated file is out of date.
	hack/check-generated.sh

fmt:
	hack/tools.sh lint
	$(TOOLS)/golangci-lint fmt

vet:
	go vet -tags aws,image,long ./...

lint:
	hack/tools.sh lint
	$(TOOLS)/golangci-lint run
	$(TOOLS)/shellcheck hack/*.sh .ci/run
	$(TOOLS)/actionlint -shellcheck=$(TOOLS)/shellcheck
