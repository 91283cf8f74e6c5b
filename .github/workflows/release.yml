# From a tag such as v0.1.0, makes an archive for each platform and the npm package, and attaches them to a draft release.
name: release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          # A program from this container needs only glibc 2.35, and one from the runner itself would need a newer one.
          - { system: ubuntu-24.04, container: 'rust:1-bookworm' }
          - { system: ubuntu-24.04-arm, container: 'rust:1-bookworm' }
          - { system: macos-15, container: '' }
          - { system: macos-15-intel, container: '' }
    runs-on: ${{ matrix.system }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v7
      - run: scripts/package
      - name: The tag is the version, and the program measures an export
        run: |
          test "$(target/release/wasmgauge --version)" = "wasmgauge ${GITHUB_REF_NAME#v}"
          echo '(module (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))' > add.wat
          target/release/wasmgauge bench --wasm add.wat --invoke 'add(1, 2)' --runtime wasmtime --wait 0 --strict
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.system }}
          path: target/packages/*.tar.gz

  release:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: packages
          merge-multiple: true
      - run: scripts/package --npm-only packages
      - run: cd packages && sha256sum wasmgauge-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes 'CHANGELOG.md has the upgrade steps.' packages/*
        env:
          GH_TOKEN: ${{ github.token }}
