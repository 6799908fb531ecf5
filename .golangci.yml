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
        guest:
          files: ["**/shim/guest/**", "!$test"]
          deny:
            - pkg: github.com/rigs/rigs/shim/backend
              desc: the guest holds nothing of its host
            - pkg: github.com/rigs/rigs/shim/link
              desc: the guest holds nothing of its host
            - pkg: github.com/rigs/rigs/shim/surface
              desc: the guest holds nothing of its host
            - pkg: github.com/rigs/rigs/egressdns
              desc: the guest holds nothing of its host
            - pkg: github.com/rigs/rigs/certs
              desc: the guest holds nothing of its host
        client:
          files: ["**/gateway/client/**", "**/gateway/schema/**", "**/gateway/cli/**", "!$test"]
          deny:
            - pkg: github.com/rigs/rigs/gateway/store
              desc: a client holds nothing of the servers
            - pkg: github.com/rigs/rigs/gateway/auth
              desc: a client holds nothing of the servers
            - pkg: github.com/rigs/rigs/shim/link
              desc: a client holds nothing of the servers
        protocol:
          files: ["**/gateway/rigs/**", "**/gateway/workspace/**", "**/gateway/fleet/**", "**/gateway/store/**", "!$test"]
          deny:
            - pkg: github.com/gofiber/fiber
              desc: what a caller can do is apart from any protocol
            - pkg: github.com/rigs/rigs/gateway/api
              desc: what a caller can do is apart from any protocol
            - pkg: github.com/rigs/rigs/gateway/live
              desc: what a caller can do is apart from any protocol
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
