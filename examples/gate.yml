# A workflow for a module's own repository: it passes a pull request if the module gives the same results, and is surely
# not over 5% slower. If the gate is often undecided, raise --budget.
# Both builds are measured in one run, side by side, so the runner's noise cancels.
# Write wasmgauge's Git address below, and adapt the build and the calls.
# They are written for examples/rust. For a runtime's repository, see runtime-gate.yml.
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
      - name: Build both
        run: |
          rustup target add wasm32-unknown-unknown
          git worktree add "$RUNNER_TEMP/base" HEAD^1
          build() {
            (cd "$1" && cargo build --release --target wasm32-unknown-unknown)
            cp "$1/target/wasm32-unknown-unknown/release/words.wasm" "$2.wasm"
          }
          build "$RUNNER_TEMP/base" base
          build . head
      - run: cargo install --locked --git "${WASMGAUGE_REPOSITORY:?write its address into this workflow}" wasmgauge
      - run: >-
          wasmgauge bench --runtime wasmtime --runtime node --wasm base.wasm --wasm head.wasm
          --alloc make_room --invoke 'top_count(@README.md)' --invoke 'distance(@README.md, 300)'
          --fail-over 5% --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
