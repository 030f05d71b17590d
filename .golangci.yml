version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, errorlint, gochecknoinits, misspell, nilerr, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
