# shellcheck shell=bash
# A cluster in which bots trade, on servers from postgres.bash, for the scripts beside this file to source.
# It needs jq, and takes the program from $WORLDMESH. It removes everything as the script exits.

worldmesh=$(realpath "${WORLDMESH:-target/release/worldmesh}")
[ -x "$worldmesh" ] || { echo "error: WORLDMESH must be the path of the program" >&2; exit 1; }
for tool in jq pgrep; do
  command -v $tool >/dev/null || { echo "error: $tool is not installed" >&2; exit 1; }
done

# shellcheck source=scripts/postgres.bash
source "$(dirname "${BASH_SOURCE[0]}")/postgres.bash"
cluster=$dir/cluster up='' bots=''
export PGPASSWORD=$password
# No check here stops the machine, so fsync would only add a busy disk's stalls. Shared memory that is mapped from the
# data directory is removed with it, also after SIGKILL.
# shellcheck disable=SC2034
settings="-h 127.0.0.1 -c fsync=off -c dynamic_shared_memory_type=mmap"

# kill_family PID kills a process and its children at one moment, and waits until none of them runs.
kill_family() {
  local family
  kill -STOP "$1" || return 0
  mapfile -t family < <(echo "$1"; pgrep --parent "$1")
  kill -STOP "${family[@]}" || true
  kill -KILL "${family[@]}" || true
  while pgrep --runstates R,S,D,T . | grep -xFf <(printf '%s\n' "${family[@]}") >/dev/null; do sleep 0.05; done
} 2>/dev/null

finish() {
  local job
  [ "$1" = 0 ] || tail -n 5 "$dir"/*.log "$cluster"/logs/* || true
  for job in $(jobs -pr); do kill_family "$job"; done
  remove_servers
  [ -z "${failure:-}" ] || echo "error: $failure"
} >&2 2>/dev/null
trap 'finish $?' EXIT

# The reason is printed last, after the ends of the logs.
fail() { failure=$1; exit 1; }

# await WHAT COMMAND... waits until the command succeeds, but not past the end of the cluster or of the bots.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" &>/dev/null; do
    kill -0 "${up:-$$}" 2>/dev/null || fail "the cluster ended during the wait for $1"
    kill -0 "${bots:-$$}" 2>/dev/null || fail "the bots ended during the wait for $1"
    [ $SECONDS -lt $deadline ] || fail "gave up waiting for $1"
    sleep 0.2
  done
}

# sql PORT QUERY prints the answer.
sql() { "$bin/psql" --no-psqlrc --no-align --tuples-only --command "$2" "postgres://worldmesh@127.0.0.1:$1/postgres"; }

# start_cluster URL. The death timeout allows for a debug build on a busy machine.
start_cluster() {
  WORLDMESH_STORE__URL=$1 "$worldmesh" up --dir "$cluster" --nodes 2 --gateways 1 \
    --set network.death_timeout_ms=4000 &>"$dir/up.log" &
  up=$!
  await "the cluster to start" test -f "$cluster/cluster.json"
}

# start_bots OPTION...
start_bots() {
  "$worldmesh" sim trade --dir "$cluster" --bots 50 --max-gap 60 --report "$dir/report.json" "$@" &>"$dir/bots.log" &
  bots=$!
}

# Waits for the bots to end, and judges their report.
check_report() {
  local status=0
  wait "$bots" || status=$?
  bots=''
  [ -s "$dir/report.json" ] || fail "the bots have written no report"
  jq --compact-output '{transactions, audit_errors, violations}' "$dir/report.json"
  jq --exit-status '.transactions > 0 and .audit_errors == 0 and .violations == []' "$dir/report.json" >/dev/null ||
    fail "the report must have transactions, an exact audit and no violation"
  [ $status = 0 ] || fail "the bots have exited with $status"
}

stop_cluster() {
  kill "$up"
  wait "$up" || fail "the cluster has not stopped cleanly"
  up=''
}
