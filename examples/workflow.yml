# A GitHub Actions workflow that checks optimizers, and keeps the reports as JUnit.
# Copy it to .github/workflows/. As it stands it runs the examples of an unspiral checkout. In a
# project of your own, add unspiral as a submodule, set UNSPIRAL to its path, and name your tests
# and your replay script in the two checks.
name: optimizers

on: [push, pull_request]

permissions:
  contents: read

env:
  UNSPIRAL: .

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # The package is not on PyPI, so its wheel is built here, with the runner's Rust.
      - name: Install unspiral
        id: install
        run: |
          pip wheel --no-deps --wheel-dir "$RUNNER_TEMP/wheels" "./$UNSPIRAL"
          pip install "$RUNNER_TEMP"/wheels/*.whl pytest torch optax
          mkdir -p reports

      - name: Check with pytest
        run: pytest "$UNSPIRAL/examples/pytorch" "$UNSPIRAL/examples/optax" --junitxml reports/pytest.xml

      - name: Check from the command line
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          unspiral probe --out probe.npz
          python "$UNSPIRAL/examples/command_line/replay.py" probe.npz trace.npz
          unspiral check trace.npz --optimizer adam:lr=0.001 --junit reports/check.xml

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: junit
          path: reports/*.xml
