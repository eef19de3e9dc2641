name: checks
on:
  workflow_call:
permissions:
  contents: read
defaults:
  run:
    shell: bash -leo pipefail {0}
jobs:
  # Formatting, lints and every test. Stale generated files fail the tests.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: go rust=1.95
      - run: sudo --preserve-env env "PATH=$(dirname "$MAMBA_EXE"):$PATH" .ci/run
      - if: github.event_name == 'push'
        run: sudo --preserve-env env "PATH=$(dirname "$MAMBA_EXE"):$PATH" tests/install.sh
      - run: git diff --exit-code

  dependencies:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: cargo-deny rust=1.95
      - run: cargo deny --locked check
