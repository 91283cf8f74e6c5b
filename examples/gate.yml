# A workflow for a Rust project's own repository: it passes a pull request if the criterion benches are surely not over 5%
# slower as WebAssembly. If the gate is often undecided, raise --budget.
# Both commits are measured in one run, side by side, so the runner's noise cancels.
# Write wasmgauge's Git address below. For a runtime's repository, see runtime-gate.yml.
name: speed

on: pull_request

permissions:
  contents: read

# It stands here because a pull request from a fork gets no repository variables.
env:
  WASMGAUGE_REPOSITORY: ''

jobs:
  gate:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash
    steps:
      # This is the pull request merged into its base, so its first parent lacks only the change.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
      - run: rustup target add wasm32-wasip1
      # Without `+stable`, a rust-toolchain.toml of this repository would choose the compiler.
      - run: cargo +stable install --locked --git "${WASMGAUGE_REPOSITORY:?write its address into this workflow}" wasmgauge
      - run: wasmgauge bench --cargo . --rev HEAD^1 --fail-over 5% --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
