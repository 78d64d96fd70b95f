name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          # Qwen Code and pi need it, and there is no micromamba here to fetch one for them.
          node-version: "22"
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      # The real agent clients run in a network namespace, which Ubuntu denies an ordinary user by default.
      - if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make run
      - run: bash .ci/run
