# A GitHub Actions workflow that validates every GPU of a machine each night; see docs/gpu.md.
# Copy it to .github/workflows/. It needs a runner of your own with the label `gpu`, Rust and a
# Vulkan driver. In a project of your own, add unspiral as a submodule and set UNSPIRAL to its path.
name: gpus

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Start a new baseline, as after a card was removed on purpose
        type: boolean

permissions:
  contents: read

concurrency: gpus

env:
  UNSPIRAL: .

jobs:
  soak:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true

      - name: Install unspiral
        run: |
          cargo install --locked --path "$UNSPIRAL" --root "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      - name: Fetch the last report that passed
        if: ${{ !inputs.accept }}
        uses: actions/cache/restore@v4
        with:
          path: baseline.json
          key: gpus-${{ runner.name }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gpus-${{ runner.name }}/

      # With `--device gpu`, a broken driver fails the job, where `auto` would go on without a GPU.
      - name: Soak every card
        shell: bash
        run: |
          mkdir -p reports
          unspiral devices
          baseline=()
          if [ -f baseline.json ]; then baseline=(--baseline baseline.json); else echo "::warning::no baseline"; fi
          unspiral verify --device gpu --adapter all --duration 10m --seed "$GITHUB_RUN_ID" "${baseline[@]}" \
            --out reports/verify.json --junit reports/verify.xml --report reports/verify.html
          cp reports/verify.json baseline.json

      # This runs only after a pass, so a regression fails every night until it is mended.
      - name: Keep the report as the next baseline
        uses: actions/cache/save@v4
        with:
          path: baseline.json
          key: gpus-${{ runner.name }}/${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the reports
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: gpus
          path: reports
