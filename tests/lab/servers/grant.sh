#!/usr/bin/env bash
# Writes grant.crt, and prints what a registry's token service answers: a token, signed with that
# certificate's key, for the repository `os`.
set -euo pipefail

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=grant -keyout grant.key -out grant.crt 2>/dev/null
encode() { basenc --base64url --wrap=0 | tr -d =; }
chain=$(grep -v -- ----- grant.crt | tr -d '\n')
header=$(printf '{"alg": "RS256", "typ": "JWT", "x5c": ["%s"]}' "$chain" | encode)
access='[{"type": "repository", "name": "os", "actions": ["pull", "push"]}]'
claims=$(printf '{"iss": "lab", "aud": "lab", "exp": %d, "access": %s}' $((EPOCHSECONDS + 86400)) "$access" | encode)
signature=$(printf %s "$header.$claims" | openssl dgst -sha256 -sign grant.key | encode)
printf '{"token": "%s"}' "$header.$claims.$signature"
