# For pull requests from forks, whose own runs may not write. It has to be on the default branch.
# This job may write, so never check out or run the fork's code in it.
name: couldfail for forks

on:
  workflow_run:
    workflows: [couldfail]
    types: [completed]

permissions:
  pull-requests: write
  actions: write

jobs:
  follow-up:
    if: startsWith(github.event.workflow_run.event, 'pull_request') && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: OWNER/couldfail/action/follow-up@REF
