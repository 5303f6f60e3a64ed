#!/usr/bin/env bash
# Prints a folder that holds kube-apiserver and etcd: KUBEBUILDER_ASSETS if that is
# set, and otherwise one under bin/, which is filled on first use.
set -euo pipefail

kubernetes=1.34.3
etcd=3.4.16
bin=$(cd "$(dirname "$0")/../.." && pwd)/bin

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
	dir=$KUBEBUILDER_ASSETS
elif command -v micromamba >/dev/null; then
	dir=$bin/kube-$kubernetes
	if [[ ! -x $dir/bin/kube-apiserver || ! -x $dir/bin/etcd ]]; then
		micromamba create -y -q -p "$dir" -c conda-forge "kubernetes-server=$kubernetes" "etcd=$etcd" >&2
	fi
	dir=$dir/bin
else
	[[ -x $bin/setup-envtest ]] || GOBIN=$bin go install sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.24.1 >&2
	dir=$("$bin/setup-envtest" use "${kubernetes%.*}.x" --bin-dir "$bin/envtest" -p path)
fi

advice="Set KUBEBUILDER_ASSETS to a folder that has it, or unset that and install micromamba."
for program in kube-apiserver etcd; do
	[[ -x $dir/$program ]] || { echo "$dir has no $program. $advice" >&2; exit 1; }
done
# setup-envtest does not supply it, and the provider's own tests do without.
[[ -x $dir/kube-controller-manager ]] ||
	echo "$dir has no kube-controller-manager, so the tests in capi/flavors will fail. $advice" >&2
echo "$dir"
