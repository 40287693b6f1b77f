#!/bin/sh
# Holds the estate's git token or SSH key, and lends it to git through a socket.
# A module's source may call file(), so no file or variable of the container that evaluates it may hold either.
set -eu
umask 077
socket=$AGENT/own/socket
rm -rf "$AGENT/own"
mkdir "$AGENT/own"
trap 'exit 0' TERM

if [ "$ACCESS" = ssh ]; then
  ssh-agent -D -a "$socket" > /dev/null &
  until [ -S "$socket" ]; do
    kill -0 $!
    sleep 1
  done
fi

# The kubelet rewrites the files when the Secret changes.
while :; do
  if [ "$ACCESS" = ssh ]; then
    SSH_AUTH_SOCK=$socket ssh-add -q -t 600 - < "$SECRET/ssh"
    cp "$SECRET/known_hosts" "$AGENT/own/next"
    mv -f "$AGENT/own/next" "$AGENT/own/known_hosts"
  else
    printf 'protocol=https\nhost=%s\nusername=%s\npassword=%s\n' "$GIT_HOST" "$GIT_USER" "$(cat "$SECRET/token")" |
      git credential-cache --socket "$socket" --timeout 600 store
  fi
  : > "$AGENT/own/ready"
  sleep 60 &
  wait $!
done
