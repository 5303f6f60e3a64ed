#!/usr/bin/env bash
# build.sh OUT FLAVOR...: builds each FLAVOR, a kustomize overlay's folder, and writes to OUT
# the files that clusterctl and Tilt look for:
#
#   clusterclass-CLASS.yaml       the class and its templates
#   cluster-template-FLAVOR.yaml  the Cluster
#   flavor-policy.yaml            the admission policies of all the flavors given
#
# KUSTOMIZE names the program, if it is not on the PATH.
set -euo pipefail

(($# >= 2)) || { echo "usage: $0 OUT FLAVOR..." >&2; exit 2; }
out=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LC_ALL=C

# stream FILE...: prints the files as one YAML stream.
stream() {
	echo "# Generated from a kustomize overlay. DO NOT EDIT."
	awk 'FNR == 1 && NR > 1 { print "---" } { print }' "$@"
}

mkdir "$scratch/out" "$scratch/policies"
for overlay; do
	objects=$(mktemp -d "$scratch/objects.XXXXXX")
	"${KUSTOMIZE:-kustomize}" build "$overlay" --output "$objects"
	mv "$objects"/admissionregistration.* "$scratch/policies"

	# kustomize drops quotes, and YAML would then read a name such as 1 or "no" as something
	# else. So quote each variable again, but for counts, ports, lists and those that default to "".
	cluster=("$objects"/*_cluster_*.yaml)
	stream "${cluster[@]}" | sed -E '/_(COUNT|PORT)[:\/}]|:=[["]/! s/ (\$\{[^}]*\})$/ "\1"/' \
		>"$scratch/out/cluster-template-$(basename "$(realpath "$overlay")").yaml"
	rm "${cluster[@]}"

	class=("$objects"/*_clusterclass_*.yaml)
	mv "${class[@]}" "$scratch/class"
	stream "$objects"/* "$scratch/class" >"$scratch/out/clusterclass-${class[0]##*_clusterclass_}"
done
stream "$scratch/policies"/* >"$scratch/out/flavor-policy.yaml"

mkdir -p "$out"
cp "$scratch/out"/* "$out"
