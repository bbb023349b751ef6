name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      - uses: mamba-org/setup-micromamba@v2
      - name: Permit user namespaces, so that both levels of the sandbox are tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # `cargo demo` and `cargo test --workspace` are the README's two commands.
  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update
      - run: rustup default 1.95.0
      - run: cargo demo
      - run: cargo test --workspace --no-fail-fast
      - name: Test names and clones on APFS
        if: ${{ !cancelled() }}
        run: cargo test --workspace --no-fail-fast --test changes --test workspace -- --ignored

  # A smoke test for each tool that is known to fail in a Seatbelt sandbox.
  macos-tools:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update
      - run: rustup default 1.95.0
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: "21" }
      - uses: actions/setup-dotnet@v5
        with: { dotnet-version: "8.0.x" }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - uses: oven-sh/setup-bun@v2
      - run: pip install grpcio poetry
      - run: "cargo test --workspace --test it macos:: -- --include-ignored"

  windows:
    runs-on: windows-2025
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update
      - run: rustup default 1.95.0
      - run: cargo demo
      - run: cargo test --workspace --no-fail-fast
      - name: Test with Python and NTFS
        if: ${{ !cancelled() }}
        run: "cargo test --workspace --test it windows:: -- --ignored"
