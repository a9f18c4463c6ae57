#!/usr/bin/env bash
# Lints, builds and packs the package, then tests it as installed outside the checkout.
# The engine comes from ${ORTOLAN_BUILD:-build/host}.
set -euo pipefail
cd "$(dirname "$0")"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

npm ci --prefer-offline --ignore-scripts
npm run --silent lint
./build.sh
tarball=$(npm pack --silent --pack-destination "$folder")

mkdir "$folder/demo"
cp ../demo/digits.onnx "$folder/demo"
cp tests/* ../docs/javascript.md "$folder"

cd "$folder"
echo '{"private": true}' > package.json
npm install --offline --no-audit --no-fund --no-update-notifier "./$tarball"
node --test --test-reporter=spec all.mjs
