name: couldfail

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  # For the checks `pr` and `ci`.
  pull-requests: read
  actions: read
  checks: read
  statuses: read

jobs:
  couldfail:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          # The commit that was pushed, not GitHub's trial merge of it. In a merge queue it is the queue's.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      # Install your project's dependencies here.
      - uses: OWNER/couldfail@REF
        with:
          signing-key: ${{ secrets.COULDFAIL_SIGNING_KEY }}
