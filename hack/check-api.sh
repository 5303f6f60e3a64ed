#!/usr/bin/env bash
# Compares the exported API of both modules with api.txt. With --record, it adds
# what is new to that file. It never removes a line: that would break a caller.
set -euo pipefail
export LC_ALL=C

cd "$(dirname "$0")/.."
go build -o bin/apilist ./hack/apilist
current=$({ bin/apilist && (cd capi && ../bin/apilist); } | sort)

removed=$(comm -23 api.txt - <<<"$current")
if [[ -n $removed ]]; then
	printf 'These were removed or changed, which breaks programs that use them:\n%s\n' "$removed" >&2
	exit 1
fi

added=$(comm -13 api.txt - <<<"$current")
if [[ ${1:-} == --record ]]; then
	echo "$current" >api.txt
elif [[ -n $added ]]; then
	printf "These are new. If they are to be kept for good, run 'make api':\n%s\n" "$added" >&2
	exit 1
fi
