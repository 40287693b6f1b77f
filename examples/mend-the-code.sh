#!/usr/bin/env bash
# Keeps one pull request for each team, with the edits that make its code agree with Azure.
# Run each stage at the top of the checkout, with no more rights than it needs. A FOLDER has its team's name.
#
#   edit FOLDER GLOB...   Edits the code of the states that match. It needs azdrift, git, jq and the read-only identity.
#   plan FOLDER           Plans the edited states. It needs plan-state.sh beside it, jq, and an identity that can plan.
#   propose FOLDER...     Opens, updates or closes each team's pull request into main. It needs FORGE (github or azure),
#                         gh or az, and the right to push. It runs nothing of the patch.
set -euo pipefail
shopt -s inherit_errexit

base=main
export GIT_AUTHOR_NAME=azdrift GIT_AUTHOR_EMAIL=azdrift@noreply.invalid
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

scratch=$(mktemp -d)
# A plan holds secrets.
trap 'rm -rf "$scratch"' EXIT

untracked() { git ls-files -z --others --exclude-standard | sort -z; }

# A gap fails this stage. Otherwise what could not be read would look mended, and leave the pull request.
edit() {
  local folder=$1 globs=("${@:2}")
  local flags=(--config azdrift.toml --no-notify --fail-on never "${globs[@]/#/--only=}")
  mkdir -p "$folder"
  azdrift scan "${flags[@]}" --format json >"$scratch/report"
  jq --compact-output '[.findings[] | select(.remedy.edits) | .state] as $edited | .states[] | select(.name | IN($edited[]))' \
    "$scratch/report" >"$folder/states"
  # The patch is Git's, since azdrift prints no line that may hold a secret. It takes in no file that was lying about.
  git add --update
  untracked >"$scratch/before"
  azdrift fix "${flags[@]}" --write --summary "$folder/summary.md"
  untracked | comm -z -13 "$scratch/before" - | xargs -0 -r git --literal-pathspecs add --intent-to-add --
  git diff-files --patch --binary >"$folder/patch"
}

# Only counts reach the description, since a plan's values may be secret.
plan() {
  local folder=$1 state states
  if [ -s "$folder/patch" ]; then
    mapfile -t states <"$folder/states"
    : >"$scratch/changes"
    for state in "${states[@]}"; do
      bash "$(dirname "$0")/plan-state.sh" "$state" "$scratch/plan.json"
      jq '.resource_changes[]?.change | {actions, importing: has("importing")}' "$scratch/plan.json" >>"$scratch/changes"
    done
    jq --slurp --raw-output --argjson states "${#states[@]}" '
      def count(test): map(select(test)) | length;
      "\n## The plan\n\nStates planned with these edits: \($states). To import: \(count(.importing)). "
      + "To create: \(count(.actions == ["create"])). To update: \(count(.actions == ["update"])). "
      + "To destroy or replace: \(count(any(.actions[]; . == "delete")))."' "$scratch/changes" >>"$folder/summary.md"
  fi
  mv "$folder/summary.md" "$folder/description.md"
}

# A fork may have a branch of the same name.
github_find() {
  gh pr list --state open --head "$branch" --base "$base" --json number,isCrossRepository |
    jq 'map(select(.isCrossRepository | not))[0].number // empty'
}
github_open() { gh pr create --head "$branch" --base "$base" --title "$title" --body-file "$description"; }
github_update() { gh pr edit "$number" --body-file "$description"; }
github_close() { gh pr close "$number" --comment "azdrift has no edit to make any more."; }

azure_find() {
  az repos pr list --status active --source-branch "$branch" --target-branch "$base" --output json |
    jq 'map(select(.forkSource | not))[0].pullRequestId // empty'
}
azure_open() {
  az repos pr create --source-branch "$branch" --target-branch "$base" --title "$title" \
    --description "$(<"$description")" --delete-source-branch true --output none
}
azure_update() { az repos pr update --id "$number" --description "$(<"$description")" --output none; }
azure_close() { az repos pr update --id "$number" --status abandoned --output none; }

propose_one() {
  local folder=$1 team=${1##*/} number tip subject
  local branch=azdrift/$team title="Make the code of $team agree with Azure" description=$folder/description.md
  number=$("${FORGE}_find")
  tip=$(git ls-remote origin "refs/heads/$branch")
  tip=${tip%%[[:space:]]*}
  [ -z "$tip" ] || git fetch --quiet origin "refs/heads/$branch"
  if [ -n "$number" ] && [ -n "$tip" ] && [ "$(git log -1 --format=%ce "$tip")" != "$GIT_COMMITTER_EMAIL" ]; then
    echo "$team: someone has pushed to pull request $number, so it is left to them."
    return
  fi
  if [ ! -s "$folder/patch" ]; then
    [ -z "$number" ] || "${FORGE}_close"
    [ -z "$number" ] || [ -z "$tip" ] || git push --quiet --force-with-lease="$branch:$tip" origin ":refs/heads/$branch"
    echo "$team: there is nothing to edit."
    return
  fi
  # The same patch is not pushed again, which would end its approvals.
  subject="$title (patch $(git hash-object "$folder/patch"))"
  if [ -z "$number" ] || [ -z "$tip" ] || [ "$(git log -1 --format=%s "$tip")" != "$subject" ]; then
    local tree=$scratch/$team
    git worktree add --quiet --force --detach "$tree" HEAD
    git -C "$tree" apply --whitespace=nowarn <"$folder/patch"
    git -C "$tree" add --all
    git -C "$tree" commit --quiet --no-verify --message "$subject"
    git push --quiet --force-with-lease="$branch:$tip" origin "$(git -C "$tree" rev-parse HEAD):refs/heads/$branch"
  fi
  if [ -n "$number" ]; then "${FORGE}_update"; else "${FORGE}_open"; fi
  echo "$team: the pull request is up to date."
}

# A team whose stages failed has no description, and keeps its pull request as it is.
propose() {
  local folder status=0
  for folder in "$@"; do
    [ -f "$folder/description.md" ] || continue
    # In a process of its own, so that an error ends this team's turn and no other's.
    bash "$0" propose_one "$folder" || status=1
  done
  return "$status"
}

case ${1:-} in
  edit | plan | propose | propose_one) "$@" ;;
  *) echo "Name a stage: edit, plan or propose." >&2 && exit 1 ;;
esac
