#!/usr/bin/env bash
# with-cloud.sh COMMAND...: runs COMMAND with OS_CLIENT_CONFIG_FILE naming an OpenStack.
#
# By default that is a new local cloud (see cloud.sh), which is installed if need be and
# always stopped afterwards. BILLET_LOCAL_OPENSTACK is then its folder. To use a cloud of
# your own, set BILLET_CLOUDS_YAML. An OS_CLIENT_CONFIG_FILE that happens to be set is
# never used: tests must not reach a cloud by accident.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND..." >&2; exit 2; }

if [[ -n ${BILLET_CLOUDS_YAML:-} ]]; then
	OS_CLIENT_CONFIG_FILE=$(realpath -e "$BILLET_CLOUDS_YAML")
	export OS_CLIENT_CONFIG_FILE
	exec "$@"
fi

cloud=$(dirname "$(realpath "$0")")/cloud.sh
if ! "$cloud" installed; then
	if ((EUID == 0)); then "$cloud" install; else sudo "$cloud" install; fi
fi

dir=$(mktemp -d /tmp/billet-openstack.XXXXXX) # not TMPDIR: the path names a socket, so it must be short
stop() {
	local status=$?
	"$cloud" down "$dir"
	if ((status != 0)) && [[ -d $dir/log ]]; then echo "openstack: logs are in $dir/log" >&2; else rm -rf "$dir"; fi
}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

"$cloud" up "$dir"
# Nothing meant for the user's own cloud applies: a secure.yaml can even replace auth_url.
# Files beside clouds.yaml are found first, so empty ones hide the user's.
touch "$dir"/{secure,clouds-public}.yaml
unset "${!OS_@}" BILLET_{TENANT_CLOUD,ADMIN_CLOUD,IMAGE,NETWORK,GPU,MISSING_GPU}
OS_CLIENT_CONFIG_FILE=$dir/clouds.yaml BILLET_LOCAL_OPENSTACK=$dir "$@"
