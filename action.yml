name: couldfail
description: Judge a change by its target branch's contract, comment on its pull request, and keep a signed receipt.
branding:
  icon: check-circle
  color: gray-dark

inputs:
  target:
    description: The branch whose contract counts, and that the change is compared with.
    default: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
  signing-key:
    description: An Ed25519 private key as PEM, from a secret. Without one, a key is made for this run alone.
    default: ""
  intent:
    description: fix, feature or refactor.
    default: ""
  working-directory:
    description: The checkout to judge.
    default: .
  token:
    description: For the comment, the reviews, and the checks `pr` and `ci`. The judged tests are not given it.
    default: ${{ github.token }}
  artifact-name:
    description: The artifact that keeps the receipt, the public key and the reports.
    default: couldfail
  comment:
    description: Whether to keep one comment on the pull request.
    default: "true"
  reviews:
    description: Whether an approving review accepts what is unverified.
    default: "true"

outputs:
  verdict:
    description: supported, contradicted or unverified.
    value: ${{ steps.verify.outputs.verdict }}
  receipt:
    description: The receipt's path.
    value: ${{ steps.verify.outputs.receipt }}
  reports:
    description: The folder with the receipt, the public key and the reports.
    value: ${{ steps.verify.outputs.reports }}

runs:
  using: composite
  steps:
    # Installed apart, so that the judged project's own Python and packages stay as its workflow set them up.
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
        "$RUNNER_TEMP/couldfail-venv/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - id: verify
      name: Verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARTIFACT: ${{ inputs.artifact-name }}
        BEFORE: ${{ github.event.before }}
        COMMENT: ${{ inputs.comment }}
        COULDFAIL_GITHUB_TOKEN: ${{ inputs.token }}
        COULDFAIL_SIGNING_KEY: ${{ inputs.signing-key }}
        FOLDER: ${{ inputs.working-directory }}
        INTENT: ${{ inputs.intent }}
        REVIEWS: ${{ inputs.reviews }}
        TARGET: ${{ inputs.target }}
      run: bash "$GITHUB_ACTION_PATH/action/verify.sh" "$RUNNER_TEMP/couldfail-venv/bin/couldfail"
    # Enterprise Server takes only version 3, and github.com fails any job that names that, even in a step that is skipped.
    - name: Keep the receipt
      if: ${{ !cancelled() && (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com')) }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ runner.temp }}/couldfail-out
