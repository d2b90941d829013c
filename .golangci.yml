version: "2"

run:
  tests: true
  build-tags: [platforms]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Close, Flush and printing, whose errors a caller can rarely act on.
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
