# A tag makes a draft release with the binaries and the wheels. Nothing is published to a registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      NAME: annal-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the binary, and try it
        run: |
          cargo install --locked --path . --root installed
          installed/bin/annal --store "$RUNNER_TEMP/store" context build --scan \
            "How is a dead worker's job taken over?" | grep 'worker_lock[.]rs'
          mkdir dist "$NAME"
          cp installed/bin/* README.md LICENSE-* "$NAME"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --manifest-path python/Cargo.toml --out dist
      - name: Try the wheel
        run: |
          python -m pip install --no-index dist/*.whl
          cd "$RUNNER_TEMP"
          python -c 'import annal; annal.open("wheel").remember("alone")'
          python -m annal --store wheel --no-project memory search alone | grep alone
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum annal-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag annal-* SHA256SUMS
