#!/usr/bin/env bash
# The GitHub Action's main step. Takes couldfail's path, and exits with its verdict.
set -euo pipefail
couldfail=$1
out="$RUNNER_TEMP/couldfail-out"
export COULDFAIL_HOME="$RUNNER_TEMP/couldfail-home"
rm -rf "$out"
mkdir -p "$out"
echo "reports=$out" >>"$GITHUB_OUTPUT"

give_up() {
  echo "verdict=unverified" >>"$GITHUB_OUTPUT"
  echo "::error title=couldfail::unverified: $2"
  printf '## couldfail: unverified\n\nThe cause: %s.\n' "$2" >>"$GITHUB_STEP_SUMMARY"
  exit "$1"
}

# The checkout need keep no credentials, where the tests could read them. Git asks for these only if it has none.
fetch() {
  # shellcheck disable=SC2016
  local helper='!f() { echo username=x-access-token; echo "password=$COULDFAIL_GITHUB_TOKEN"; }; f'
  git -c "credential.${GITHUB_SERVER_URL:-https://github.com}.helper=$helper" fetch --quiet --no-tags "$@"
}

# A misspelt `false` must not leave reviews on.
for switch in "$COMMENT" "$REVIEWS"; do
  [[ $switch =~ ^(true|false)$ ]] || give_up 2 "the inputs comment and reviews take true or false"
done

# A merge queue names it in full.
TARGET=${TARGET#refs/heads/}
target="refs/remotes/origin/$TARGET"
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  fetch --unshallow origin "$(git rev-parse HEAD)" "+refs/heads/$TARGET:$target"
elif ! git rev-parse --quiet --verify "$target" >/dev/null; then
  fetch origin "+refs/heads/$TARGET:$target"
fi

base=$(git merge-base HEAD "$target")
if [ "$base" = "$(git rev-parse HEAD)" ]; then
  # The target has this commit. Its contract is part of the work, so the one from before the push counts.
  if [ "${GITHUB_EVENT_NAME:-}" != push ] || [ "${GITHUB_REF:-}" != "refs/heads/$TARGET" ]; then
    target=$(git rev-parse --quiet --verify HEAD~1 || echo HEAD)
  elif [[ $BEFORE =~ ^0+$ ]]; then
    target=$(git rev-list --first-parent --max-parents=0 HEAD)
  else
    # After a forced push, no branch leads to it.
    git cat-file -e "$BEFORE" 2>/dev/null || fetch origin "$BEFORE" ||
      give_up 3 "$BEFORE, where the push began, could not be fetched"
    target=$BEFORE
  fi
  base=$(git merge-base HEAD "$target") || give_up 3 "the push shares no history with what it replaced"
fi
flags=(--base "$base")
if git cat-file -e "$target:couldfail.toml" 2>/dev/null; then
  git show "$target:couldfail.toml" >"$out/contract.toml"
  flags+=(--contract "$out/contract.toml")
fi
[ -z "$INTENT" ] || flags+=(--intent "$INTENT")

[[ ${GITHUB_EVENT_NAME:-} =~ ^(pull_request|merge_group) ]] || COMMENT=false REVIEWS=false
[ "$COMMENT" = true ] || flags+=(--no-comment)
[ "$REVIEWS" = true ] || flags+=(--no-reviews)
# Each use of the action on a pull request has a comment of its own.
name=
[ "$ARTIFACT" = couldfail ] || name=$ARTIFACT
[ "$FOLDER" = . ] || name="${name:+$name in }$FOLDER"
flags+=("--name=$name" --leave "$out/comment.json")

# The suite's own words reach the log, and must not be taken for workflow commands.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
code=0
"$couldfail" pr --json "${flags[@]}" >"$out/report.json" || code=$?
receipt=$(sed -n 's/^  "receipt": "\(.*\)"$/\1/p' "$out/report.json")
[ -z "$receipt" ] || "$couldfail" receipt show "$receipt"
echo "::$pause::"

[ -n "$receipt" ] || give_up "$((code ? code : 3))" "no check could be made; the log says why"
case $code in 0) verdict=supported ;; 1) verdict=contradicted ;; *) verdict=unverified ;; esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
cp "$receipt" "$out/receipt.json"
cp "$COULDFAIL_HOME/keys/signing.pub" "$out/"
echo "receipt=$out/receipt.json" >>"$GITHUB_OUTPUT"
"$couldfail" receipt show --markdown "$receipt" >>"$GITHUB_STEP_SUMMARY"
"$couldfail" receipt show --junit "$receipt" >"$out/junit.xml"
"$couldfail" receipt show --sarif "$receipt" >"$out/findings.sarif"
"$couldfail" receipt show --github "$receipt"
exit "$code"
