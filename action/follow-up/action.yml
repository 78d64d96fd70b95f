name: couldfail follow-up
description: On `workflow_run`, write what a fork's run may not. It checks nothing out, and reads the artifact as data.

inputs:
  artifact-name:
    description: As it was given to the main action.
    default: couldfail
  token:
    description: It needs to write to pull requests and actions.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install couldfail
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/couldfail-venv"
        "$RUNNER_TEMP/couldfail-venv/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/../../constraints.txt" "$GITHUB_ACTION_PATH/../.."
    # Into a folder of its own, from which nothing is run.
    - uses: actions/download-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ runner.temp }}/couldfail-left/${{ inputs.artifact-name }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    - id: follow-up
      name: Follow up
      shell: bash
      env:
        ARTIFACT: ${{ inputs.artifact-name }}
        COULDFAIL_GITHUB_TOKEN: ${{ inputs.token }}
        RUN: ${{ github.event.workflow_run.id }}
      run: |
        name=$ARTIFACT
        [ "$name" != couldfail ] || name=
        "$RUNNER_TEMP/couldfail-venv/bin/couldfail" pr --forge github --after-run "$RUN" "--name=$name" --left "$RUNNER_TEMP/couldfail-left/$ARTIFACT/comment.json"
