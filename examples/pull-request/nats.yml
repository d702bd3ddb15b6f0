name: NATS contracts

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
    paths: ["contracts/**"]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: nats-contracts-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# The summary holds text from the pull request. It only ever travels in a file, never through an expression or a variable.
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install the command line
        env:
          VERSION: ${{ vars.NATSCONTRACT_VERSION }}
        run: go install "github.com/natscontract/terraform-provider-natscontract@${VERSION:?set the variable NATSCONTRACT_VERSION to a tag or commit}"

      - name: Check the contracts
        id: check
        run: terraform-provider-natscontract check --format github new/contracts

      - name: Compare with the base branch
        id: diff
        if: hashFiles('old/contracts/**') != ''
        run: terraform-provider-natscontract diff --markdown old/contracts new/contracts >> summary.md || [ $? -eq 2 ]

      # A pull request from a fork gets neither the secret nor the right to comment.
      - name: Compare with the broker
        id: inspect
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          NATS_URL: ${{ vars.NATS_URL }}
          NATS_USER: ${{ vars.NATS_PLAN_USER }}
          NATS_PASSWORD: ${{ secrets.NATS_PLAN_PASSWORD }}
          ENVIRONMENT: ${{ vars.NATS_ENVIRONMENT }}
        run: |
          echo >> summary.md
          terraform-provider-natscontract inspect --markdown --count-loss --environment "$ENVIRONMENT" new/contracts >> summary.md || [ $? -eq 2 ]

      - name: Add the summary to the job
        id: summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file summary.md --edit-last --create-if-none

      - name: Fail on a breaking change
        id: gate
        if: steps.diff.outcome == 'success' && !contains(github.event.pull_request.labels.*.name, 'breaking-change')
        run: |
          terraform-provider-natscontract diff --json old/contracts new/contracts > diff.json || [ $? -eq 2 ]
          jq -e '.breaking | not' diff.json
