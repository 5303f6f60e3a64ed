#!/usr/bin/env bash
# Fails if `make generate` would change a file. It works on a copy, so it leaves
# the checkout alone and does not mind uncommitted work.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/before"
tar -C "$root" --exclude=./.git --exclude=./bin --exclude=./out -cf - . | tar -C "$scratch/before" -xf -
cp -a "$scratch/before" "$scratch/after"
mkdir -p "$root/bin"
ln -s "$root/bin" "$scratch/after/bin"
make --silent --no-print-directory -C "$scratch/after" generate

if ! (cd "$scratch" && diff -ru --exclude=bin before after); then
	echo "Generated files are out of date: run 'make generate'." >&2
	exit 1
fi
