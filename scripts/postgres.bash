# shellcheck shell=bash
# Throwaway PostgreSQL servers, for the scripts beside this file to source. Each server is known by the name of its data
# directory in $dir. Its user is `worldmesh`, with $password. The script must call remove_servers as it exits.

initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1)
# The other programs are beside the file itself, and not always beside a link to it.
bin=$(dirname "$(realpath -m "$initdb")")
[ -x "$bin/initdb" ] || { echo "error: PostgreSQL's initdb is not installed" >&2; exit 1; }
password=$(openssl rand -hex 16) dir=$(mktemp -d)

# Runs one of PostgreSQL's programs, which refuse to run as root.
server() (
  cd "$dir" || exit
  if [ "$(id -u)" = 0 ]; then runuser -u nobody -- "$bin/$1" "${@:2}"; else "$bin/$1" "${@:2}"; fi
) >>"$dir/postgres.log" 2>&1

# make_server NAME. The server can read the files that are in $dir by then.
make_server() {
  echo "$password" >"$dir/password"
  [ "$(id -u)" != 0 ] || chown -R nobody "$dir"
  server initdb -D "$1" -U worldmesh --pwfile password --auth scram-sha-256 --no-sync ||
    { cat "$dir/postgres.log" >&2; exit 1; }
}

# on_free_port COMMAND... runs the command with a random $port until it succeeds. The ports are below those that the
# kernel hands out, so one stays free while its server is down.
on_free_port() {
  for _ in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    if "$@"; then return; fi
  done
  cat "$dir"/*.log >&2
  exit 1
}

# start_server NAME OPTIONS starts it on $port.
start_server() { server pg_ctl start -D "$1" -o "-k '' -p $port $2"; }

remove_servers() {
  local file
  for file in "$dir"/*/postmaster.pid; do
    server pg_ctl stop -D "${file%/*}" -m immediate || true
  done
  rm -rf "$dir"
}
