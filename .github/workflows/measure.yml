# Measures the newest release of each runtime in a job of its own, and merges the runs into one report.
name: measure

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  runtime:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        runtime: [bun, node, wamr, wasm2c, wasmedge, wasmer, wasmtime, wavm, wazero]
    env:
      RUNTIME: ${{ matrix.runtime }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo xtask bench --preset latest --runtime "$RUNTIME" --out "parts/$RUNTIME"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: part-${{ matrix.runtime }}
          path: parts

  merge:
    needs: runtime
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          merge-multiple: true
          path: parts
      # Hosted runners come in several CPU models. If the jobs got different ones, every table says so.
      - run: cargo xtask merge parts/* --allow-mixed-cpus --out run --format markdown >> "$GITHUB_STEP_SUMMARY"
      - run: cargo xtask report run --out run/report.html
      - uses: actions/upload-artifact@v4
        with:
          name: run
          path: run
