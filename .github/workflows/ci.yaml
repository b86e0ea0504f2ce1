name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run installs Debian's packages.
    container:
      image: rust:1.95-bookworm
      # The tests kill servers, and something must reap those servers' children.
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # Some tests read data that is not in the repository. Without CI=true they are skipped, and do not fail.
      - run: env -u CI .ci/run
