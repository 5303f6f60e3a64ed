#!/usr/bin/env bash
# Fails if lint, as the Makefile runs it, replays a finding under a path from another run.
# It lints a small module with one fault: through a link, directly, and as a copy.
set -euo pipefail
unset MAKEFLAGS
export GOWORK=off

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

lint='run --no-config --allow-parallel-runners --enable-only ineffassign --path-mode abs --issues-exit-code 0'

# check FROM WHERE: lint in the folder FROM must report the fault in the folder WHERE.
check() {
	local found
	found=$(cd "$scratch/$1" && make --silent -f "$root/Makefile" --eval "probe: ; '$root/bin/golangci-lint' $lint" probe)
	if [[ $found != *"/$2/probe.go:"* ]]; then
		printf 'Lint in %s did not report %s/probe.go. It printed:\n%s\n' "$1" "$2" "$found" >&2
		exit 1
	fi
}

mkdir "$scratch/original"
ln -s original "$scratch/link"
printf 'module example.com/probe\n\ngo 1.26.0\n' >"$scratch/original/go.mod"
# The comment keeps earlier runs out of it: the cache is keyed by content.
printf '// %s\npackage probe\n\nfunc F() int { n := 1; n = 2; return n }\n' "$scratch" >"$scratch/original/probe.go"
check link original
check original original
cp -a "$scratch/original" "$scratch/copy"
check copy copy
