#!/usr/bin/env bash
# Alice and bob train one network on their rows together. Only alice gets the model, and only bob
# learns the loss. Here all roles are on this machine, and the data is made up.
#
#   examples/torch/two_owners.sh [BUILD [HOST]]    after tools/test.sh; it uses the ports 7111 to 7113
set -euo pipefail

build=$(realpath "${1:-build}")
host=${2:-127.0.0.1}
tercet=$build/tercet
folder=$(mktemp -d)
others=()
trap 'kill "${others[@]}" 2>/dev/null || true; wait; rm -r "$folder"' EXIT
cd "$folder"

"$build/examples/torch/two_owners" trace

roles=()
port=7111
for name in alice bob provider; do
  roles+=(--address "$name=$host:$((port++))" --key "$name=$("$tercet" keygen "$name.key" 2>/dev/null)")
done
"$tercet" init "${roles[@]}"

party=("$tercet" party step.json --epochs 20 --learning-rate 120=0.005)
"${party[@]}" --role provider --key provider.key 2>provider.log &
others+=($!)
"${party[@]}" --role alice --key alice.key --input x=alice-x.csv --input y=alice-y.csv \
  --checkpoints alice-checkpoints --state first --trained trained 2>alice.log &
others+=($!)
"${party[@]}" --role bob --key bob.key --input x=bob-x.csv --input y=bob-y.csv \
  --checkpoints bob-checkpoints --output loss.csv
for other in "${others[@]}"; do wait "$other"; done

"$build/examples/torch/two_owners" test
