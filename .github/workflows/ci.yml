name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      # Some tests make namespaces of their own.
      options: --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: rustup component add clippy rustfmt
      - run: .ci/apt python3-venv
      - run: .ci/run --no-evaluations

  # The scripts in .ci need Linux, so the other systems run what cargo can.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 --profile minimal --component clippy && rustup default 1.95
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - name: The main job, a backup, and a purge
        env:
          ANNAL_STORE: ${{ runner.temp }}/store
        run: |
          cargo test --workspace --locked --no-run
          PATH=$PWD/target/debug:$PATH
          annal memory add "Orders are stored in PostgreSQL"
          annal context build --scan "How is a dead worker's job taken over?" | grep 'worker_lock[.]rs'
          annal backup "$RUNNER_TEMP/backup"
          annal purge
          annal verify
      - name: The tests
        env:
          # The usual one is behind a symlink on macOS, and has a shortened name on Windows.
          TMPDIR: ${{ runner.temp }}
          TMP: ${{ runner.temp }}
        run: |
          [ "$RUNNER_OS" = Windows ] || ulimit -n 10240
          cargo test --workspace --locked --no-fail-fast
