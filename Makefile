PORT ?= 8080
VERSION = $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)'
POSTGRES = $(wildcard /usr/lib/postgresql/*/bin/initdb)$(shell command -v initdb)

# Go turns cgo off where it finds no C compiler, and the race detector needs it.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

GOLANGCI_VERSION = v2.15.0
GOLANGCI = bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
NODE_TOOLS = .ci/node_modules/.bin

.PHONY: help build dist demo test test-unit test-interop test-browser bench generate check-generated lint lint-go lint-js have-go
MAKEFLAGS += --no-print-directory

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

build: have-go ## Build the static binary bin/fletch
	@$(BUILD) -o bin/fletch ./cmd/fletch

dist: have-go ## Write an archive for each of PLATFORMS, and their checksums, to dist/ (needs zip)
	@command -v zip >/dev/null || { echo 'zip is not on the PATH: install it, since the archives for Windows need it.' >&2; exit 1; }
	@rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		name='fletch-$(VERSION)'-$$platform; echo "dist/$$name"; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o "dist/$$name/" ./cmd/fletch; \
		cp -R README.md docs examples "dist/$$name"; \
		case $$platform in \
			windows-*) (cd dist && zip -qr "$$name.zip" "$$name") ;; \
			*) tar -czf "dist/$$name.tar.gz" -C dist "$$name" ;; \
		esac; \
		rm -r "dist/$$name"; \
	done
	@cd dist && $$(command -v sha256sum || echo shasum -a 256) fletch-* > SHA256SUMS

# The demo is built and not `go run`, which would not pass a signal on to it.
demo: have-go ## Run fletch and a real Artemis with a small shop in it (PORT=8080)
	@CGO_ENABLED=0 go build -trimpath -o bin/demo ./devtools/demo
	@bin/demo -port '$(PORT)' -check
	@echo 'Building fletch...'
	@$(MAKE) build
	@exec bin/demo -port '$(PORT)' -fletch bin/fletch

# The tests mostly wait for a broker, so more of them run at once than there are
# cores. None is cached, as its result depends on that broker.
test: have-go ## Run every test that needs no Node.js, against a real Artemis (ARTEMIS_VERSION=2.57.0)
	@$(if $(RACE),,echo 'There is no C compiler, or cgo is off, so the tests run without the race detector.')
	go test $(RACE) -count=1 -parallel=4 -timeout=40m ./...
	@$(if $(POSTGRES),,printf '\n*** SKIPPED: %s\n*** %s\n\n' 'every test of PostgreSQL and of several servers.' 'Install PostgreSQL, or put its initdb on the PATH.')

# Outside e2e, a test that needs a broker or a database server skips itself under -short.
test-unit: have-go ## Run the quick tests, which need no Java and no database server
	CGO_ENABLED=0 go test -short $$(go list ./... | grep -v '/e2e$$')

test-interop: have-go $(NODE_TOOLS) ## Test with the GraphQL clients from npm and with Prometheus (needs Node.js, prometheus, promtool)
	go test $(RACE) -count=1 -parallel=4 -tags interop -run '^TestInterop' ./e2e
	promtool check config --syntax-only examples/prometheus/prometheus.yml
	promtool test rules examples/prometheus/alerts_test.yml

test-browser: have-go $(NODE_TOOLS) ## Test the dashboard and GraphiQL in headless Chromium (needs Node.js, and chromium or CHROMIUM=path)
	go test $(RACE) -count=1 -tags interop -run '^TestBrowser' ./e2e

bench: build ## Measure everything beside its baseline, in about an hour (ARGS='-suite live', ARGS=-help)
	$(if $(ARGS),,go test -run '^$$' -bench . -p 1 ./mask ./audit ./bulk)
	@go build -o bin/bench ./devtools/bench
	@exec bin/bench -fletch bin/fletch $(ARGS)

generate: have-go ## Write graph/generated.go and client/generated.go from schema.graphqls
	go tool gqlgen generate
	go tool genqlient client/genqlient.yaml

check-generated: have-go ## Generate, and fail if that changes anything or go.mod is not tidy
	go mod tidy -diff
	@before=$$(cksum graph/*.go client/*.go) && $(MAKE) generate && \
	if [ "$$before" != "$$(cksum graph/*.go client/*.go)" ]; then \
		echo 'graph/ or client/ was out of date, and has been generated anew: commit it.' >&2; exit 1; \
	fi

lint: lint-go lint-js ## Run both of the linters below

lint-go: $(GOLANGCI) ## Run golangci-lint, which also checks the layout of the packages
	$(GOLANGCI) run

lint-js: $(NODE_TOOLS) ## Run eslint and tsc on the GraphiQL page and the dashboard (needs Node.js)
	$(NODE_TOOLS)/eslint --config .ci/eslint.config.js --max-warnings 0 server/graphiql examples/dashboard .ci/*.js
	$(NODE_TOOLS)/tsc --project .ci

$(GOLANGCI): | have-go
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(NODE_TOOLS): .ci/package-lock.json
	npm ci --prefix .ci --ignore-scripts --no-audit --no-fund

have-go:
	@command -v go >/dev/null || { echo 'go is not on the PATH: install Go $(shell sed -n 's/^go //p' go.mod) or later from https://go.dev/dl/' >&2; exit 1; }
