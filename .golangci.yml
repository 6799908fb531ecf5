version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - funlen
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      ignore-rules: [signins, controll] # a route, and the keysym Control_L
    funlen:
      lines: 90
      statements: 60
    depguard:
      rules:
        leaves:
          files: ["**/egressdns/**", "**/certs/**", "**/shim/rig/**", "!$test"]
          deny:
            - pkg: github.com/rigs/rigs/shim
              desc: imports run gateway → shim → egressdns, certs
        shim:
          files: ["**/shim/**", "**/egressdns/**", "**/certs/**"]
          deny:
            - pkg: github.com/rigs/rigs/gateway
              desc: imports run gateway → shim → egressdns, certs
        redis:
          files: ["!**/gateway/store/**", "!$test"]
          deny:
            - pkg: github.com/redis/go-redis
              desc: only gateway/store talks to Redis
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/rigs/rigs]
run:
  allow-parallel-runners: true
