# Measures the suite every night, keeps the results on a data branch, and keeps an issue for each incident.
#
# It belongs in .github/workflows/. Check SUITE, and replace each `your-org/perfhound@000…` with
# the repository and commit that you take perfhound from. Runner labels come from the suite.
name: perfhound nightly

on:
  schedule:
    - cron: "23 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: perfhound-nightly

env:
  SUITE: perf/suite.yaml

defaults:
  run:
    shell: bash

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      # Names this plan's artifacts: a rerun of some jobs keeps the plan, a rerun of all does not.
      attempt: ${{ steps.plan.outputs.attempt }}
      commit: ${{ steps.plan.outputs.commit }}
    steps:
      - name: Refuse another branch
        # A schedule runs on the default branch, and may not know its name.
        if: >-
          github.event_name != 'schedule' &&
          github.ref != format('refs/heads/{0}', github.event.repository.default_branch)
        run: |
          echo "::error::Only the default branch is recorded. Measure another with 'perfhound rerun'."
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The newest commit: "Re-run all jobs" must not file an old night's under today's time.
          ref: ${{ github.ref }}
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: plan
        name: Spread the sweep over runners
        run: |
          matrix=$(perfhound plan "$SUITE" --store perfhound-data --format matrix --out plan.json)
          printf '%s\n' "matrix=$matrix" "attempt=$GITHUB_RUN_ATTEMPT" "commit=$(git rev-parse HEAD)" \
            >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: plan-${{ steps.plan.outputs.attempt }}
          path: plan.json

  measure:
    name: Measure ${{ matrix.name }}
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 750
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.commit }}
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan-${{ needs.plan.outputs.attempt }}
      - name: Measure, and confirm suspects
        # Ends before the job does, so that what is finished is still uploaded.
        timeout-minutes: 720
        # A regression (exit 1) is work done, which "Re-run failed jobs" should not repeat.
        run: >-
          perfhound run "$SUITE" --plan plan.json --shard "$SHARD" --store perfhound-data
          --out perfhound-out || [ $? -eq 1 ]
        env:
          SHARD: ${{ matrix.shard }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: results-${{ needs.plan.outputs.attempt }}-${{ matrix.shard }}-${{ github.run_attempt }}
          path: perfhound-out

  report:
    name: Judge and report
    needs: [plan, measure]
    # Also when a shard died or no runner came: that is what has to be reported.
    if: always() && needs.plan.result == 'success'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # pushes the data branch
      issues: write # keeps an issue for each incident
      pull-requests: read # they share their numbers and their list with issues
    steps:
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan-${{ needs.plan.outputs.attempt }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: results-${{ needs.plan.outputs.attempt }}-*
          path: results
      - name: Merge and judge
        run: >-
          perfhound check --plan plan.json --store perfhound-data --format markdown results
          >> "$GITHUB_STEP_SUMMARY"
      - name: Push the store
        if: ${{ !cancelled() }}
        run: perfhound data push --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Report, and push the issue numbers
        if: ${{ !cancelled() }}
        run: perfhound report --store perfhound-data --format markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # Runs once Pages is set to deploy from Actions and the repository variable PERFHOUND_PAGES is `true`.
  dashboard:
    name: Publish the dashboard
    needs: report
    if: ${{ !cancelled() && needs.report.result != 'skipped' && vars.PERFHOUND_PAGES == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: write # deploys the site
      id-token: write # proves to Pages where the site comes from
    environment: github-pages
    steps:
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Build the site
        run: perfhound dashboard --store perfhound-data --repo "$GITHUB_REPOSITORY" --out site
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          # An earlier attempt's artifact stays, and two of one name cannot be deployed.
          name: github-pages-${{ github.run_attempt }}
          path: site
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: github-pages-${{ github.run_attempt }}
