# Crash-tests agent.py on every pull request. Save it as .github/workflows/roughtape.yml.
name: roughtape

on:
  pull_request:

permissions:
  contents: read

jobs:
  stress:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # requirements.txt names your agent's packages, and your checkout or wheel of roughtape.
      - run: pip install -r requirements.txt

      # The rate is over ten scenarios, so 0.9 would admit an agent that always fails one.
      - name: Sweep
        run: roughtape run stress --agent agent.py --seeds 1..30 --min-pass-rate 0.98 --out results

      # To set or move the baseline, commit a sweep's summary.json under this name. For an agent
      # that varies from run to run, use clearly-worse.
      - name: Compare with the baseline
        if: ${{ !cancelled() && hashFiles('baseline.json') != '' }}
        run: roughtape compare baseline.json results --fail-on worse

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"

      # summary.html links to the cards, and summary.xml is JUnit. Recordings stay behind: they
      # are large, and hold the salt if there is one.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: roughtape
          path: |
            results
            !results/**/*.jsonl
