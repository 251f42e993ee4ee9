#!/usr/bin/env bash
# Three hospitals keep their columns, and release one mean and one variance to an analyst. Here all
# four are on this machine, and the readings are made up.
#
#   examples/hospitals/run.sh [BUILD [HOST]]    after tools/test.sh; it uses the ports 7101 to 7103
set -euo pipefail

build=$(realpath "${1:-build}")
host=${2:-127.0.0.1}
tercet=$build/tercet
analyst=("$build/examples/hospitals/analyst" session.toml analyst.key plan.json)
hospitals=(north south west)
folder=$(mktemp -d)
workers=()
trap 'kill "${workers[@]}" 2>/dev/null; wait; rm -r "$folder"' EXIT
cd "$folder"

printf 'systolic\n118\n135\n127.5\n142\n' >north.csv
printf 'systolic\n109\n151\n124\n' >south.csv
printf 'systolic\n131\n116.5\n160\n122\n138\n' >west.csv

# Each organisation makes a key, and the hospitals agree on a session file.
roles=()
port=7101
for name in "${hospitals[@]}"; do
  roles+=(--holder "$name" --address "$name=$host:$((port++))")
  roles+=(--key "$name=$("$tercet" keygen "$name.key" 2>/dev/null)")
done
"$tercet" init --protocol replicated "${roles[@]}" >/dev/null
analyst_key=$("$tercet" keygen analyst.key 2>/dev/null)

for name in "${hospitals[@]}"; do
  cat >"$name.toml" <<END
version = 1
key = "$name.key"

[[committee]]
name = "study"
session = "session.toml"

[[client]]
name = "analyst"
key = "$analyst_key"

[[data]]
name = "systolic"
file = "$name.csv"
tags = ["blood-pressure"]
description = "Systolic pressure at admission, in mmHg"
committees = ["study"]
END
  "$tercet" worker "$name.toml" >"$name.log" 2>&1 &
  workers+=($!)
  until grep -qs 'listens on' "$name.log"; do
    kill -0 $! 2>/dev/null || { cat "$name.log" && exit 1; }
    sleep 0.05
  done
done

echo "== The analyst proposes a plan, and is refused"
if "${analyst[@]}"; then exit 1; fi

echo -e "\n== Each hospital reads the plan, and approves one run"
"$tercet" inspect plan.json
for name in "${hospitals[@]}"; do "$tercet" inspect plan.json | tail -n 4 >>"$name.toml"; done

echo -e "\n== The analyst runs it"
"${analyst[@]}"

echo -e "\n== What north released"
cat north.store/releases.jsonl
