version: "2"
run:
  build-tags: [interop]
linters:
  enable: [depguard, errorlint, exhaustive, gocognit, gocritic, misspell, nilerr, noctx, revive, unconvert, unparam, usestdlibvars]
  settings:
    # Imports run one way, so that what runs on a request can be read without the rest.
    depguard:
      rules:
        codec:
          files: ["**/codec/**", "!$test"]
          deny:
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/normalize, desc: codec is the lowest layer }
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule, desc: codec is the lowest layer }
            - { pkg: github.com/caddyserver, desc: the libraries do not link Caddy }
        normalize:
          files: ["**/normalize/**", "!$test"]
          deny:
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule, desc: the handler imports normalize }
            - { pkg: github.com/caddyserver, desc: the libraries do not link Caddy }
        edge:
          files: ["**/internal/edge/**", "!$test"]
          deny:
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options, desc: edge imports only edge }
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools, desc: edge imports only edge }
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed, desc: edge imports only edge }
        options:
          files: ["**/internal/options/**", "!$test"]
          deny:
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools, desc: options imports only edge }
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed, desc: options imports only edge }
        handler:
          files: ["**/caddymodule/*.go", "!**/caddymodule/command.go", "!$test"]
          deny:
            - { pkg: github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools, desc: no tool runs on a request }
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 20
    gocritic:
      enabled-checks: [initClause]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
