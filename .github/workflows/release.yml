# A tag such as v0.2.0 builds a binary and npm packages for each platform, into a draft release.
# Nothing is published to a registry.
name: Release

on:
  push:
    tags: ["v*"]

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
          # The container has an older glibc than any runner, so the binary runs on more distributions.
          - { runner: ubuntu-24.04, container: "rust:1.95.0-bullseye", target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95.0-bullseye", target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" --no-self-update
      - run: cargo +1.95.0 build --release --locked --target "$TARGET"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/reasonix${{ matrix.suffix }}
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version server.json)"
      - uses: actions/download-artifact@v7
        with:
          path: binaries
      - name: Package
        run: |
          for binary in binaries/*/*; do
            folder=$(dirname "$binary")
            target=$(basename "$folder")
            chmod +x "$binary"
            packaging/npm.sh "$binary" "$target"
            cp LICENSE README.md config.toml.example "$folder"
            tar -czf "dist/reasonix-$target.tar.gz" -C "$folder" .
          done
          mv dist/npm/* dist && rmdir dist/npm && cp server.json dist
          cd dist && sha256sum -- *gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- dist/*
        env:
          GH_TOKEN: ${{ github.token }}
