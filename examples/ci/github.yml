name: couldfail

on:
  pull_request:
  # An approval accepts what is unverified, until it is dismissed.
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:

permissions:
  contents: read
  # For the comment.
  pull-requests: write
  # To start the push's run again after a review, as its result would go on blocking.
  actions: write
  # For the checks `pr` and `ci`.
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
          # Else the token would lie where the tests can read it.
          persist-credentials: false
      # Install your project's dependencies here.
      - uses: OWNER/couldfail@REF
        with:
          signing-key: ${{ secrets.COULDFAIL_SIGNING_KEY }}
