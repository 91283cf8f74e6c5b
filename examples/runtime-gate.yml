# A workflow for a runtime's own repository: it passes a pull request that is surely not over 5% slower.
# If the gate is often undecided, raise --budget.
# Both builds are measured in one job, side by side, so the runner's noise cancels.
# Write wasmgauge's Git address below, and adapt the build step.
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
          path: head
          fetch-depth: 2
      - name: Build both
        run: |
          git -C head worktree add ../base HEAD^1
          for side in base head; do
            (cd "$side" && git submodule update --init && cargo build --release)
          done
      # Without `+stable`, a rust-toolchain.toml of this repository would choose the compiler.
      - run: cargo +stable install --locked --git "${WASMGAUGE_REPOSITORY:?write its address into this workflow}" wasmgauge
      - run: >-
          wasmgauge bench --variant lime1
          --runtime wasmtime@base=base/target/release/wasmtime
          --runtime wasmtime@head=head/target/release/wasmtime
          --fail-over 5% --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
