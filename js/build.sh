#!/usr/bin/env bash
# Fills js/dist with the compiled TypeScript, the addon and the engine. Run `npm ci` first.
# ORTOLAN_BUILD names the engine's build folder, absolutely or from the repository's root.
set -euo pipefail
cd "$(dirname "$0")/.."

library=$(realpath -m "${ORTOLAN_BUILD:-build/host}/lib/libonnxruntime.so.1")
if [[ ! -f $library ]]; then
  echo "$library is missing: run ./build.sh first" >&2
  exit 1
fi

cd js
rm -rf dist
mkdir dist
cp "$library" dist/libonnxruntime.so.1
cp ../LICENSE dist/

# A worker may be terminated in mid-run. Its exceptions then have nowhere to go and are swallowed,
# and the addon stays loaded (nodelete) so that the next worker finds the same environment.
"${CXX:-c++}" -std=c++20 -O1 -Wall -Wextra -Wshadow -Werror \
  -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS -DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS \
  -I../include -isystem node_modules/node-api-headers/include -isystem node_modules/node-addon-api \
  -shared -fPIC -fvisibility=hidden -s -Wl,-z,nodelete native/addon.cc -ldl -o dist/ortolan.node

node_modules/.bin/tsc
