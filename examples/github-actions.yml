# Signs off agent.py on every pull request. Save it as .github/workflows/roughtape.yml.
name: roughtape

on:
  pull_request:

permissions:
  contents: read

jobs:
  signoff:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # requirements.txt names your agent's packages, and your checkout or wheel of roughtape.
      - run: pip install -r requirements.txt

      # It fails unless the agent met every hazard, and survived it. Add your --symbols and --cash.
      - name: Sign off
        run: roughtape signoff --agent agent.py --rules rules.toml --minutes 25 --out results

      # To set or move the baseline, commit results/summary.json under this name. For an agent
      # that varies from run to run, use clearly-worse.
      - name: Compare with the baseline
        if: ${{ !cancelled() && hashFiles('baseline.json') != '' }}
        run: roughtape compare baseline.json results --fail-on worse

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('results/signoff.md') != '' }}
        run: cat results/signoff.md >> "$GITHUB_STEP_SUMMARY"

      # signoff.html links to the cards, and signoff.xml is JUnit. Recordings stay behind: they
      # are large, and hold the salt if there is one.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: roughtape
          path: |
            results
            !results/**/*.jsonl
