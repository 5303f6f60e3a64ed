#!/usr/bin/env bash
# A real OpenStack (Zed) control plane on loopback, from Debian 12's packages:
# Keystone, Glance, Placement, Neutron and Nova with three fake hypervisors.
# Servers are scheduled by Nova's own scheduler and go ACTIVE; no VM runs.
#
#   cloud.sh install    install the packages (as root); starts nothing
#   cloud.sh installed  succeed if the packages are there
#   cloud.sh up DIR     DIR must be new or empty; returns once a server has booted
#   cloud.sh down DIR   end the processes that `up DIR` recorded
#
# `up` leaves in DIR:
#   clouds.yaml  clouds "admin", "tenant" (member role only), "other" (member of a second project)
#                and "builder" (member of a third, whom policy lets manage flavors)
#   ids.env      ids of the projects, the image "node-image" and the shared network "shared"
#   log/         one log per service
# The cloud holds:
#   hosts    compute-1..3, each 1000 vCPU and 800000 MiB; compute-1 also has two GPUs
#   flavors  m1.small (1 vCPU, 2 GiB), m1.medium (2, 4), m1.large (4, 8);
#            gpu.a100 (schedulable twice); gpu.h100 (no such device: NoValidHost)
#   images   node-image, node-v1.34.3, node-v1.35.0
#   network  "shared", which "tenant" owns, with the subnet "shared-v4" (10.6.0.0/16)
#   zone     nova
#   quota    "tenant" is raised to 100 servers; "other" keeps Nova's default (10 servers, 20 cores)
#
# Unlike a production cloud: Nova's services share one process and talk over oslo.messaging's
# in-memory transport (no RabbitMQ), every port binds without an agent, and there is no TLS.
# The database is MariaDB because SQLite hides what clients meet in production: names and ids
# that collide regardless of case, and the 409s and 500s of concurrent flavor writes.
#
# Settings: OS_PORT_BASE (15000; five ports in a row), OS_TOKEN_TTL (3600 seconds).
set -euo pipefail

HERE=$(dirname "$(realpath "$0")")
readonly HERE
readonly PYTHON=/usr/bin/python3 # Debian's own; a python3 earlier on PATH may lack the packages
readonly BASE=${OS_PORT_BASE:-15000}
readonly KEYSTONE=$BASE GLANCE=$((BASE + 1)) PLACEMENT=$((BASE + 2)) NEUTRON=$((BASE + 3)) NOVA=$((BASE + 4))
readonly URL=http://127.0.0.1

die() { echo "openstack: $*" >&2; exit 1; }
say() { echo "openstack: [${SECONDS}s] $*" >&2; }

readonly PACKAGES=(python3-keystone python3-glance python3-placement python3-neutron python3-nova
	python3-pymysql mariadb-server-core mariadb-client-core curl)

installed() {
	local present
	present=$(dpkg-query -W -f '${db:Status-Status}\n' "${PACKAGES[@]}" 2>/dev/null | grep -cx installed || true)
	[[ $present -eq ${#PACKAGES[@]} ]]
}

install_packages() {
	if installed; then return; fi
	# These packages ship no service, but a dependency (open-iscsi) does.
	if [[ ! -e /usr/sbin/policy-rc.d ]]; then
		trap 'rm -f /usr/sbin/policy-rc.d' EXIT
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
		chmod +x /usr/sbin/policy-rc.d
	fi
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qy --no-install-recommends "${PACKAGES[@]}"
}

# ---- Processes ---------------------------------------------------------------------------------

# Prints when a live process began, which tells it from a later one with the same pid.
birth() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }'; }

alive() {
	local pid began
	read -r pid began <"$1"
	[[ -n $began && $(birth "$pid") == "$began" ]]
}

# start NAME COMMAND...: runs COMMAND in the background with an empty environment and records it.
start() {
	local name=$1
	shift
	setsid env -i PATH=/usr/sbin:/usr/bin HOME="$DIR" LANG=C.UTF-8 PYTHONPATH="$DIR/lib" \
		PYTHONWARNINGS=ignore EVENTLET_NO_GREENDNS=yes "$@" </dev/null >>"$DIR/log/$name.log" 2>&1 &
	echo "$! $(birth $!)" >"$DIR/pid/$name"
}

failed() {
	tail -n 25 "$DIR/log/$1.log" >&2
	die "$1 failed; see $DIR/log/$1.log"
}

# await NAME COMMAND...: waits up to five minutes for COMMAND to succeed.
await() {
	local name=$1 deadline=$((SECONDS + 300))
	shift
	until "$@" >/dev/null 2>&1; do
		if ! alive "$DIR/pid/$name" || ((SECONDS > deadline)); then failed "$name"; fi
		sleep 0.5
	done
	say "$name is up"
}

answers() { curl -q -s --noproxy '*' --max-time 5 "$URL:$1/"; }
sql() { mariadb --no-defaults --socket="$DIR/db.sock" -e "$1"; }

down() {
	local name file pid
	for name in seed nova neutron placement glance keystone mariadb; do
		file=$DIR/pid/$name
		[[ -f $file ]] || continue
		read -r pid _ <"$file"
		if alive "$file"; then kill "$pid" 2>/dev/null || true; fi
		for _ in {1..25}; do
			alive "$file" || break
			sleep 0.2
		done
		if alive "$file"; then kill -KILL "$pid" 2>/dev/null || true; fi
		rm "$file"
	done
}

# ---- Configuration -----------------------------------------------------------------------------

database() { echo "mysql+pymysql://root@localhost/$1?unix_socket=$DIR/db.sock&charset=utf8"; }

# render FILE [NAME]: prints a file of etc/ with its variables filled in.
render() {
	sed -e "s|\${DIR}|$DIR|g" -e "s|\${URL}|$URL|g" -e "s|\${PASSWORD}|$PASSWORD|g" -e "s|\${NAME}|${2:-}|g" \
		-e "s|\${KEYSTONE}|$KEYSTONE|g" -e "s|\${GLANCE}|$GLANCE|g" -e "s|\${NEUTRON}|$NEUTRON|g" -e "s|\${NOVA}|$NOVA|g" \
		-e "s|\${TOKEN_TTL}|${OS_TOKEN_TTL:-3600}|g" "$HERE/etc/$1"
}

# login SECTION...: prints sections that each log in as the service user.
login() {
	local section
	for section; do
		echo "[$section]"
		render login.conf
	done
}

write_config() {
	local service cloud
	for service in keystone placement glance neutron nova; do
		{
			render common.conf "$service"
			login keystone_authtoken
			render "$service.conf"
		} >"$DIR/etc/$service.conf"
	done
	login nova placement >>"$DIR/etc/neutron.conf"
	login placement neutron keystone >>"$DIR/etc/nova.conf"
	render policy.yaml >"$DIR/etc/nova-policy.yaml"
	render paste.ini >"$DIR/etc/paste.ini"

	echo "clouds:" >"$DIR/clouds.yaml"
	for cloud in admin tenant other builder; do render cloud.yaml "$cloud" >>"$DIR/clouds.yaml"; done
}

# ---- Commands ----------------------------------------------------------------------------------

seed() {
	start seed "$PYTHON" -m seed "$1" "$BASE"
	wait $! || failed seed
}

# name_holder PORT: names the cloud of with-cloud.sh that has PORT. A killed run leaves its cloud running.
name_holder() {
	local file base
	for file in /tmp/billet-openstack.*/pid/keystone; do
		[[ -r $file ]] && alive "$file" || continue
		base=$(grep -om1 "$URL:[0-9]*" "${file%/pid/*}/clouds.yaml") || continue
		if (($1 >= ${base##*:} && $1 < ${base##*:} + 5)); then
			say "the cloud in ${file%/pid/*} has port $1; a test run may still be using it"
		fi
	done
}

up() {
	[[ -x /usr/sbin/mariadbd && -d /usr/lib/python3/dist-packages/nova ]] || die "run '$0 install' first"
	# The path goes into database URLs and names a Unix socket.
	[[ $DIR =~ ^[A-Za-z0-9/._-]{1,90}$ ]] || die "DIR must be at most 90 characters of A-Z a-z 0-9 / . _ -"
	[[ -z $(ls -A "$DIR" 2>/dev/null) ]] || die "$DIR is not empty"
	local port name
	for port in "$KEYSTONE" "$GLANCE" "$PLACEMENT" "$NEUTRON" "$NOVA"; do
		if awk -v end="$(printf ':%04X$' "$port")" '$4 == "0A" && $2 ~ end { hit = 1 } END { exit !hit }' /proc/net/tcp; then
			name_holder "$port"
			die "port $port is taken; set OS_PORT_BASE, or end the cloud that has it with '$0 down DIR'"
		fi
	done

	umask 077
	mkdir -p "$DIR"/{etc,lib,log,pid,db,state/keys}
	chmod 700 "$DIR" # the database trusts whoever can reach its socket
	cd "$DIR"
	trap down EXIT # a failed start leaves nothing running
	PASSWORD=p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	printf %s "$PASSWORD" >etc/password
	for name in 0 1; do head -c 32 /dev/urandom | base64 | tr '+/' '-_' | tr -d '\n' >"state/keys/$name"; done
	write_config
	cp -R "$HERE/lib/." lib

	start mariadb mariadbd --no-defaults --user="$(id -un)" --datadir="$DIR/db" --tmpdir="$DIR/state" \
		--socket="$DIR/db.sock" --skip-networking --skip-grant-tables --character-set-server=utf8 \
		--innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0 --debug-no-sync --max-connections=500
	await mariadb sql 'SELECT 1'
	for name in keystone glance placement neutron nova_api nova_cell0 nova; do sql "CREATE DATABASE $name"; done

	start keystone "$PYTHON" -m start_keystone "$KEYSTONE"
	start placement "$PYTHON" -m start_placement "$PLACEMENT"
	start glance "$PYTHON" -m start_glance
	start neutron "$PYTHON" -m start_neutron "$(database neutron)"
	await keystone answers "$KEYSTONE"
	seed identity
	await placement answers "$PLACEMENT"
	start nova "$PYTHON" -m start_nova "$(database nova_cell0)" "$(database nova)"
	await glance answers "$GLANCE"
	await neutron answers "$NEUTRON"
	await nova answers "$NOVA"
	seed cloud

	trap - EXIT
	say "ready: export OS_CLIENT_CONFIG_FILE=$DIR/clouds.yaml"
}

case "${1:-}:$#" in
install:1) install_packages ;;
installed:1) installed ;;
up:2) DIR=$(realpath -m "$2") && up ;;
down:2) DIR=$(realpath -m "$2") && down ;;
*) die "usage: $0 install | installed | up DIR | down DIR" ;;
esac
