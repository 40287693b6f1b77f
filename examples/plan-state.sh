#!/usr/bin/env bash
# Usage: plan-state.sh STATE FILE, at the top of the checkout. STATE is the JSON of one of a report's `states`.
# It writes that state's plan to FILE as JSON, and to FILE.tfplan. Both hold secrets.
set -euo pipefail

state=$1 file=$2
field() { jq --join-output "$1" <<<"$state"; }

tool=$(field '.command // "terraform"')
case $tool in
  terraform | tofu | terragrunt) ;;
  *) echo "This script does not run $tool. Add it to the list in plan-state.sh." && exit 1 ;;
esac
[ "$(field .directory)" != null ] || { echo "This state has no directory. Give it one in the config." && exit 1; }
mapfile -d '' backend < <(field '.backend_config[]? | "-backend-config=\(.)\u0000"')
mapfile -d '' variables < <(field '.var_files[]? | "-var-file=\(.)\u0000"')
TF_WORKSPACE=$(field '.workspace // "default"')
export TF_WORKSPACE TG_TF_FORWARD_STDOUT=true
cd -- "$(field .directory)"
"$tool" init -input=false -reconfigure "${backend[@]}"
"$tool" plan -input=false -lock=false -out="$file.tfplan" "${variables[@]}"
"$tool" show -json "$file.tfplan" >"$file"
