#!/usr/bin/env bash
# Fails if lint, as the Makefile runs it, gives one checkout the findings of another.
# It lints a small module with one fault, copies it whole, and lints the copy.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# check NAME: that checkout's fault must be reported in its own file.
check() {
	local found
	found=$(make --silent -C "$scratch/$1" -f "$root/Makefile" LINT="$root/bin/golangci-lint" \
		--eval 'probe: ; $(LINT) run --no-config --enable-only ineffassign --path-mode abs --issues-exit-code 0' probe)
	if [[ $found != *"/$1/probe.go:"* ]]; then
		printf 'Lint did not report %s/probe.go. It printed:\n%s\n' "$1" "$found" >&2
		exit 1
	fi
}

mkdir "$scratch/original"
printf 'module example.com/probe\n\ngo 1.26.0\n' >"$scratch/original/go.mod"
# The comment keeps earlier runs out of it: the cache is keyed by content.
printf '// %s\npackage probe\n\nfunc F() int { n := 1; n = 2; return n }\n' "$scratch" >"$scratch/original/probe.go"
check original
cp -a "$scratch/original" "$scratch/copy"
check copy
