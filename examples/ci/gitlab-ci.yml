# Set COULDFAIL_SOURCE to a wheel's address or a git+ URL of couldfail.
# Set COULDFAIL_SIGNING_KEY, masked, to the key's PEM file in base64.
# Set GITLAB_TOKEN, masked, to a project access token with the role Reporter and the scope api.
# GitLab starts no pipeline for an approval: after approving, retry this job.
couldfail:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    # Install your project's dependencies here too.
    - python3 -m venv /opt/couldfail
    - /opt/couldfail/bin/pip install --quiet "$COULDFAIL_SOURCE"
    - ln -s /opt/couldfail/bin/couldfail /usr/local/bin/
  script:
    - out=$(mktemp -d)
    # In a fork's pipeline `origin` is the fork, whose contract is the contributor's.
    - target="${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git"
    - git fetch --quiet "$target" "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - set -- --base "$(git merge-base HEAD FETCH_HEAD)"
    - if git show FETCH_HEAD:couldfail.toml >"$out/contract.toml" 2>/dev/null; then set -- "$@" --contract "$out/contract.toml"; fi
    - code=0; couldfail pr --json "$@" >"$out/report.json" || code=$?
    - |
      receipt=$(sed -n 's/^  "receipt": "\(.*\)"$/\1/p' "$out/report.json")
    - mkdir -p couldfail-out && cp "$out/report.json" couldfail-out/
    - if [ -z "$receipt" ]; then exit 3; fi
    - cp "$receipt" couldfail-out/receipt.json
    - couldfail receipt show --junit "$receipt" >couldfail-out/junit.xml
    - couldfail receipt show --markdown "$receipt" >couldfail-out/summary.md
    - couldfail receipt show "$receipt"
    - exit $code
  artifacts:
    when: always
    paths: [couldfail-out/]
    reports:
      junit: couldfail-out/junit.xml
