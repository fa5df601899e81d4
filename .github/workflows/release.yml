# Builds and tests the packages of every platform. It keeps them as artifacts of the run, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Rust, and the ripgrep that tests compare with
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component clippy --no-self-update
          rustup default 1.95.0
          cargo install --locked ripgrep
      - if: runner.os == 'Windows'
        run: cargo clippy --locked --lib --bins --tests -- -D warnings
      - run: cargo test --locked
      - run: python scripts/dist
      - name: Install the wheel, and use it with a real server
        run: |
          python -m pip install ty==1.5.0 target/dist/*.whl
          python scripts/smoke sextant
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error
