#!/usr/bin/env bash
# Plans each state that the daemon says needs a plan, and posts the plan to it. Run it at the top of the checkout.
# It needs plan-state.sh beside it, AZDRIFT_URL, AZDRIFT_API_TOKEN, curl, jq, and an identity that can plan.
# It prints Markdown. It exits 1 if a state could not be planned, and else 2 if a plan has a change that the scan lacks.
set -euo pipefail

scratch=$(mktemp -d)
# A plan holds secrets.
trap 'rm -rf "$scratch"' EXIT

api() {
  printf 'Authorization: Bearer %s' "$AZDRIFT_API_TOKEN" >"$scratch/header"
  curl --fail --silent --show-error --header "@$scratch/header" "${@:2}" "$AZDRIFT_URL/api/v1/$1"
}

field() { jq --join-output "$1" <<<"$state"; }

plan() { bash "$(dirname "$0")/plan-state.sh" "$state" "$scratch/plan.json"; }

# Each plan is held to the last scan, which should be as fresh as the plan.
api 'scans?wait=true' --request POST >/dev/null
api 'states?needs_plan=true' | jq --compact-output '.states[]' >"$scratch/states"
mapfile -t states <"$scratch/states"
echo "States that need a plan: ${#states[@]}"

has_failed=false has_missed=false
for state in "${states[@]}"; do
  # shellcheck disable=SC2016 # The backticks are Markdown's.
  field '"\n- `\(.name | gsub("[`\n]"; "?"))`: "'
  if plan >&2 && api "plans?state=$(field '.name | @uri')" --json "@$scratch/plan.json" >"$scratch/answer"; then
    jq --join-output '.comparison | "both have \(.both | length), only the plan \(.plan_only | length)"' "$scratch/answer"
    jq --exit-status '.comparison.plan_only == []' "$scratch/answer" >/dev/null || has_missed=true
  else
    printf 'not planned; see the log'
    has_failed=true
  fi
done
echo
if $has_failed; then exit 1; elif $has_missed; then exit 2; fi
