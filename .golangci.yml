version: "2"
run:
  build-tags: [interop]
linters:
  enable: [errorlint, exhaustive, gocritic, misspell, nilerr, noctx, revive, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
