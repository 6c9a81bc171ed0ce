# Measures a suspect commit against a good one, or bisects between them. Baselines are left alone.
#
# It belongs in .github/workflows/. Check SUITE, and replace each `your-org/perfhound@000…` with
# the repository and commit that you take perfhound from. Runner labels come from the suite.
name: perfhound rerun

on:
  workflow_dispatch:
    inputs:
      issue:
        description: An incident's issue, which fills in what is left empty and gets the answer
      commit:
        description: The suspect commit, branch or tag
      base:
        description: A good commit (otherwise the incident's last good one, or the suspect's parent)
      only:
        description: Only these configs, such as model=DeepSeek*,concurrency=4|8
      bisect:
        description: Search for the first slow commit
        type: boolean
        default: false

permissions: {}

env:
  SUITE: perf/suite.yaml

defaults:
  run:
    shell: bash

jobs:
  plan:
    name: Fix the commits
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      issues: read # finds the incident of an issue
    outputs:
      job: ${{ steps.plan.outputs.job }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: plan
        name: Check the request
        run: >-
          perfhound bot rerun --suite "$SUITE" --store perfhound-data --issue="$ISSUE"
          --commit="$COMMIT" --base="$BASE" --only="$ONLY" --bisect="$BISECT"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ISSUE: ${{ inputs.issue }}
          COMMIT: ${{ inputs.commit }}
          BASE: ${{ inputs.base }}
          ONLY: ${{ inputs.only }}
          BISECT: ${{ inputs.bisect }}

  measure:
    name: Measure
    needs: plan
    runs-on: ${{ fromJSON(needs.plan.outputs.job).runner }}
    timeout-minutes: 750
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ fromJSON(needs.plan.outputs.job).head }}
          path: perfhound-source
          fetch-depth: 0
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Compare or bisect
        timeout-minutes: 720
        run: |
          if [ "$BISECT" = true ]; then
            set -- bisect --good "$BASE" --bad "$HEAD"
          else
            set -- ab --base "$BASE" --head "$HEAD"
          fi
          # The incident knows its two sides best, with their images.
          if [ "$AS_RECORDED" = true ]; then set -- "$1"; fi
          mkdir -p perfhound-out
          perfhound "$@" "$SUITE" --source perfhound-source --store perfhound-data --out perfhound-out \
            ${ONLY:+"--only=$ONLY"} ${INCIDENT:+"--incident=$INCIDENT"} 2>&1 | tee perfhound-out/job.log
        env:
          BISECT: ${{ fromJSON(needs.plan.outputs.job).bisect }}
          BASE: ${{ fromJSON(needs.plan.outputs.job).base }}
          HEAD: ${{ fromJSON(needs.plan.outputs.job).head }}
          ONLY: ${{ fromJSON(needs.plan.outputs.job).only }}
          INCIDENT: ${{ fromJSON(needs.plan.outputs.job).incident }}
          AS_RECORDED: ${{ fromJSON(needs.plan.outputs.job).as_recorded }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: results
          path: perfhound-out
          overwrite: true

  answer:
    name: Answer
    needs: [plan, measure]
    if: always() && needs.plan.outputs.job != ''
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # pushes plots to the data branch
      issues: write # posts the answer
    steps:
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        continue-on-error: true # Only the plots need it.
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # That there is no result is an answer too.
        with:
          name: results
          path: results
      - name: Post the answer
        run: perfhound bot answer --job "$JOB" --store perfhound-data results >> "$GITHUB_STEP_SUMMARY"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          JOB: ${{ needs.plan.outputs.job }}
