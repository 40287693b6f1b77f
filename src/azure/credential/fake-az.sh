#!/bin/sh
# Stands for `az account get-access-token -o json --scope SCOPE --tenant TENANT` in tests. The token is the scope.
if [ "$8" != tenant ]; then
  echo 'ERROR: not logged in.' >&2
  exit 1
fi
printf '{"accessToken": "%s", "expires_on": 99999999999, "tokenType": "Bearer"}' "$6"
