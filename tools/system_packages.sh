#!/usr/bin/env bash
# Usage: system_packages.sh PACKAGE...
# Installs the Debian packages that are missing, or says which they are if it may not.
set -eo pipefail
command -v apt-get >/dev/null || exit 0

missing=()
for package in "$@"; do
  dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
    grep -qx installed || missing+=("$package")
done
((${#missing[@]})) || exit 0

if ((EUID == 0)); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
else
  echo "If a step below fails or is skipped: sudo apt-get install ${missing[*]}" >&2
fi
