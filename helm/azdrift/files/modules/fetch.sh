#!/bin/sh
# Copies git-sync's checkout, fetches its modules, and only then points $PUBLISHED/current at the copy.
# `once` ends after that. `follow` does it again for each commit.
set -u
umask 022
here=$(dirname "$0")
copies=$PUBLISHED/copies

say() {
  printf '%s\n' "$*" >&2
}

# The token and the key stay in another container, which answers on a socket.
set_up_git() {
  rm -f "$HOME/.gitconfig"
  # A folder of the checkout that looks like a bare repository must not configure git.
  git config --global safe.bareRepository explicit || exit
  git config --global http.lowSpeedLimit 1
  git config --global http.lowSpeedTime "$ROOT_TIMEOUT"
  case ${ACCESS:-} in
    token)
      # Only `get` is passed on, or one refusal would erase the token for every other module.
      git config --global "credential.https://$GIT_HOST.helper" \
        "!ask() { [ \"\$1\" != get ] || grep -v ^username= | git credential-cache --socket '$AGENT/own/socket' get; }; ask"
      git config --global --add "url.https://$GIT_HOST/.insteadOf" "ssh://git@${GIT_HOST%:*}/"
      git config --global --add "url.https://$GIT_HOST/.insteadOf" "git@${GIT_HOST%:*}:"
      ;;
    ssh)
      cat > "$HOME/ssh_config" <<END
Host $GIT_HOST
  IdentityAgent "$AGENT/own/socket"
Host *
  IdentityAgent none
  BatchMode yes
  StrictHostKeyChecking yes
  UserKnownHostsFile "$AGENT/own/known_hosts"
END
      export GIT_SSH_COMMAND="ssh -F '$HOME/ssh_config'"
      ;;
  esac
}

# Run in a copy. The folders left out are those that azdrift passes over.
roots() {
  find . \( -name '..?*' -o -name .git -o -name .hg -o -name .svn -o -name .terraform -o -name .terragrunt-cache \
    -o -name .external_modules -o -name .infracost -o -name .venv -o -name node_modules \) -prune -o \
    \( -name '*.tf' -o -name '*.tofu' -o -name '*.tf.json' -o -name '*.tofu.json' -o -name terraform.tfstate \) \
    ! -name '.*' -print |
    while IFS= read -r file; do
      [ ! -f "$file" ] || printf '%s\n' "$file"
    done | awk -f "$here/roots.awk" | sort -u
}

# One image serves every root, and `get` stops at a `required_version` that it does not meet.
allow_any_version() {
  rm -f "$1" && printf 'terraform {\n  required_version = ">= 0.0.0"\n}\n' > "$1"
}

get() {
  left=$((deadline - $(date +%s)))
  [ "$left" -le "$ROOT_TIMEOUT" ] || left=$ROOT_TIMEOUT
  [ "$left" -gt 0 ] && (cd "$1" && timeout -s KILL "$left" "$COMMAND" get -no-color < /dev/null >&2)
}

# Takes a copy, and reads its roots. Those that fail are listed beside it.
get_each() {
  deadline=$(($(date +%s) + TIMEOUT))
  while IFS= read -r root; do
    say "Fetching the modules of $root"
    get "$1/$root" && continue
    # While a host is down, the commit before still has the modules that did not change.
    before=$PUBLISHED/current/$root/.terraform/modules
    if [ "$1" != "$(published)" ] && [ -f "$before/modules.json" ]; then
      rm -rf "$1/$root/.terraform/modules"
      mkdir -p "$1/$root/.terraform" && cp -RP "$before" "$1/$root/.terraform/" && get "$1/$root" && continue
    fi
    say "Not every module of $root was fetched"
    printf '%s\n' "$root"
  done > "$1.failing"
  mv -f "$1.failing" "$1.failed"
  tried=$(date +%s)
}

published() {
  link=$(readlink "$PUBLISHED/current") && printf '%s\n' "$PUBLISHED/$link"
}

# Takes a worktree, which is named after its commit. git-sync owns the worktree and may delete it, hence the copy.
publish() {
  copy=$(mktemp -d "$copies/${1##*/}.XXXXXX") && chmod 755 "$copy" || return
  cp -RP "$1/." "$copy" || { rm -rf "$copy"; return 1; }
  # git stops at a `.git` file that leads nowhere. azdrift needs only the name, to find the checkout's top.
  find "$copy" -name .git -type f -exec sh -c 'rm "$1" && mkdir "$1"' sh {} \;
  # A committed link must not lead a download out of its root.
  find "$copy" -type l \( -name .terraform -o -path '*/.terraform/*' \) -exec rm {} \;
  (cd "$copy" && roots) > "$HOME/roots"
  while IFS= read -r root; do
    allow_any_version "$copy/$root/zz_azdrift_override.tf"
  done < "$HOME/roots"
  get_each "$copy" < "$HOME/roots"
  # The time of a copy says when it was last the current one.
  ! old=$(published) || touch "$old"
  # A rename swaps the link in one step, which `ln -f` may not.
  ln -sfn "copies/${copy##*/}" "$copies/current" && mv -f "$copies/current" "$PUBLISHED/" && say "Published ${1##*/}"
}

catch_up() {
  worktree=$(readlink -f "$SYNCED/current") || return
  case $(published) in
    "$copies/${worktree##*/}".*) ;;
    *) publish "$worktree" ;;
  esac
}

# `get` keeps the modules that are there, so this is safe under a scan.
try_again() {
  copy=$(published) && [ -s "$copy.failed" ] && [ $(($(date +%s) - tried)) -ge "$RETRY" ] || return 0
  cp "$copy.failed" "$HOME/roots" && get_each "$copy" < "$HOME/roots"
}

# A scan may still be reading the commit before.
sweep() {
  copy=$(published) || return 0
  find "$copies" -mindepth 1 -maxdepth 1 -mmin +10 ! -name "${copy##*/}*" -exec rm -rf {} +
}

for tool in "$COMMAND" git timeout awk find; do
  command -v "$tool" > /dev/null || { say "The image has no $tool. Check git.modules.image and command"; exit 1; }
done
trap 'exit 143' TERM
set_up_git
mkdir -p "$copies"
tried=$(date +%s)
if [ "$1" = once ]; then
  catch_up
  exit
fi
while :; do
  catch_up
  try_again
  sweep
  sleep 2
done
