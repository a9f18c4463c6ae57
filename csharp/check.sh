#!/usr/bin/env bash
# Checks the formatting, packs the library into dist/, installs that package into a project outside
# the checkout, and runs the tests there. The engine comes from ${ORTOLAN_BUILD:-build/host}.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/setup.sh
source tools/setup.sh

library=${ORTOLAN_BUILD:-build/host}/lib/libonnxruntime.so
[[ -f $library ]] || fail "$library is missing: run ./build.sh first"

if ! command -v dotnet >/dev/null; then
  sdk=$(conda_with dotnet-10 dotnet-sdk=10.0)
  export DOTNET_ROOT=$sdk/lib/dotnet PATH=$sdk/lib/dotnet:$PATH
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The SDK sends nothing, asks no server, and leaves no process behind.
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true
export DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK=true NUGET_CERT_REVOCATION_MODE=offline
export DOTNET_CLI_USE_MSBUILD_SERVER=0 MSBUILDDISABLENODEREUSE=1
export DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export DOTNET_CLI_HOME=$ORTOLAN_CACHE/dotnet-home

# NuGet would prefer a package that it has cached to a new one of the same version.
export NUGET_PACKAGES=$work/packages

dotnet format whitespace csharp --folder --verify-no-changes

rm -f dist/Ortolan.*.nupkg
dotnet pack csharp/Ortolan --output dist --verbosity quiet

cp -r csharp/{tests,nuget.config,Directory.Build.props} "$work"
{
  echo 'internal static class Manual { public static void Run() {'
  # shellcheck disable=SC2016 # The backticks are Markdown's.
  sed -n '/^```csharp$/,/^```$/{/^```/!p}' docs/csharp.md
  echo '} }'
} >"$work/tests/Manual.cs"

dotnet build "$work/tests" --source "$PWD/dist" --artifacts-path "$work/artifacts" --output "$work/bin" \
  --verbosity quiet
dotnet "$work/bin/Tests.dll"
