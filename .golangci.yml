version: "2"

run:
  build-tags: [interop]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck and unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        product:
          list-mode: lax
          files: [$all, "!${base-path}/devtools/**", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: fletch/devtools, desc: "it is for tests, benchmarks and the demo"}

        # One rule for each row of the layout, from the top. Each denies all of
        # fletch, its own row too, and then allows the rows below. Tests are
        # left out, since they import the package that they test.
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/fletch/*.go", "!$test"]
          deny: &layout [{pkg: fletch/, desc: a package imports only from the rows below its own}]
          allow: [fletch/cmd/fletch/shell, fletch/server, fletch/resolvers, fletch/graph, fletch/ops, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        # The shell commands reach a server only through its API.
        shell:
          list-mode: lax
          files: ["${base-path}/cmd/fletch/shell/**", "!$test"]
          deny: *layout
          allow: [fletch/client, fletch/record, fletch/report]
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "!$test"]
          deny: *layout
        server:
          list-mode: lax
          files: ["${base-path}/server/**", "!$test"]
          deny: *layout
          allow: [fletch/resolvers, fletch/graph, fletch/ops, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        resolvers:
          list-mode: lax
          files: ["${base-path}/resolvers/**", "!$test"]
          deny: *layout
          allow: [fletch/graph, fletch/ops, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        graph:
          list-mode: lax
          files: ["${base-path}/graph/**", "!$test"]
          deny: *layout
          allow: [fletch/ops, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        ops:
          list-mode: lax
          files: ["${base-path}/ops/*.go", "!$test"]
          deny: *layout
          allow: [fletch/ops/finding, fletch/ops/plan, fletch/ops/gate, fletch/ops/route, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        ops-plan:
          list-mode: lax
          files: ["${base-path}/ops/plan/**", "!$test"]
          deny: *layout
          allow: [fletch/ops/gate, fletch/ops/route, fletch/bulk, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        ops-gate:
          list-mode: lax
          files: ["${base-path}/ops/gate/**", "!$test"]
          deny: *layout
          allow: [fletch/ops/route, fletch/watch, fletch/mask, fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        # Findings are decided from what has been read, for no caller.
        ops-finding:
          list-mode: lax
          files: ["${base-path}/ops/finding/**", "!$test"]
          deny: *layout
          allow: [fletch/ops/route, fletch/watch, fletch/broker, fletch/config, fletch/report]
        # A route knows no callers, rights or trail.
        ops-route:
          list-mode: lax
          files: ["${base-path}/ops/route/**", "!$test"]
          deny: *layout
          allow: [fletch/broker, fletch/selector, fletch/report, fletch/record]
        bulk-watch-mask:
          list-mode: lax
          files: ["${base-path}/bulk/**", "${base-path}/watch/**", "${base-path}/mask/**", "!$test"]
          deny: *layout
          allow: [fletch/receipt, fletch/broker, fletch/policy, fletch/audit, fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        receipt:
          list-mode: lax
          files: ["${base-path}/receipt/**", "!$test"]
          deny: *layout
          allow: [fletch/broker, fletch/report]
        broker-policy-audit:
          list-mode: lax
          files: ["${base-path}/broker/**", "${base-path}/policy/**", "${base-path}/audit/**", "!$test"]
          deny: *layout
          allow: [fletch/selector, fletch/store, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        store:
          list-mode: lax
          files: ["${base-path}/store/**", "!$test"]
          deny: *layout
          allow: [fletch/selector, fletch/config, fletch/memory, fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        selector-config-memory:
          list-mode: lax
          files: ["${base-path}/selector/**", "${base-path}/config/**", "${base-path}/memory/**", "!$test"]
          deny: *layout
          allow: [fletch/report, fletch/pattern, fletch/record, fletch/migrations]
        report-pattern-record-migrations:
          list-mode: lax
          files: ["${base-path}/report/**", "${base-path}/pattern/**", "${base-path}/record/**", "${base-path}/migrations/**", "!$test"]
          deny: *layout

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [fletch/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
