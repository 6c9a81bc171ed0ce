# Answers `/perf run`, `/perf accept` and `/perf help` in comments.
#
# It belongs in .github/workflows/. Check SUITE, and replace each `your-org/perfhound@000…` with
# the repository and commit that you take perfhound from. Runner labels come from the suite.
name: perfhound bot

# Anyone can comment. Only `measure` runs a pull request's code, and only once `authorise` has
# checked who asked and has fixed the commit.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]

permissions: {}

env:
  SUITE: perf/suite.yaml

defaults:
  run:
    shell: bash

jobs:
  authorise:
    name: Read the command
    if: startsWith(github.event.comment.body, '/perf')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # pushes an acceptance to the data branch
      issues: write # answers on issues
      pull-requests: write # answers on pull requests
      statuses: write # marks the commit as being measured
    outputs:
      job: ${{ steps.bot.outputs.job }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Fetch the store
        run: perfhound data pull --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: bot
        name: Check who asks, and fix the commits
        run: perfhound bot --suite "$SUITE" --store perfhound-data
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # Give this job no secret and no permission to write.
  measure:
    name: Measure
    needs: authorise
    if: needs.authorise.outputs.job != ''
    runs-on: ${{ fromJSON(needs.authorise.outputs.job).runner }}
    timeout-minutes: 360
    # On the job and not the workflow, where any comment would cancel a measurement.
    concurrency:
      group: perfhound-pull-${{ github.event.issue.number }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      # The suite comes from the default branch, and only the engine from the pull request.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ fromJSON(needs.authorise.outputs.job).head }}
          path: perfhound-source
          fetch-depth: 0
          persist-credentials: false
      - uses: your-org/perfhound@0000000000000000000000000000000000000000
      - name: Compare the head with the merge base
        timeout-minutes: 330
        run: |
          mkdir -p perfhound-out
          perfhound ab "$SUITE" --source perfhound-source --base "$BASE" --head "$HEAD" \
            --out perfhound-out ${ONLY:+"--only=$ONLY"} 2>&1 | tee perfhound-out/job.log
        env:
          BASE: ${{ fromJSON(needs.authorise.outputs.job).base }}
          HEAD: ${{ fromJSON(needs.authorise.outputs.job).head }}
          ONLY: ${{ fromJSON(needs.authorise.outputs.job).only }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: results
          path: perfhound-out
          overwrite: true

  answer:
    name: Answer
    needs: [authorise, measure]
    if: always() && needs.authorise.outputs.job != ''
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # pushes plots to the data branch
      issues: write # comments go by the routes of issues
      pull-requests: write # updates the comment
      statuses: write # sets the commit status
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
          JOB: ${{ needs.authorise.outputs.job }}
