# Runs the checks on every change. A tag such as v0.1.0 also gets a release with the tarballs.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  ORTOLAN_CACHE: /var/cache/ortolan
  CCACHE_DIR: /var/cache/ortolan/ccache

jobs:
  checks:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 200
      - uses: actions/cache@v4
        with:
          path: /var/cache/ortolan
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: git config --global safe.directory "$GITHUB_WORKSPACE" && .ci/run

  packages:
    if: startsWith(github.ref, 'refs/tags/')
    needs: checks
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global safe.directory "$GITHUB_WORKSPACE" && .ci/full packages
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: dist/ortolan-*.tar.gz*
          if-no-files-found: error

  release:
    needs: packages
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tarballs
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ortolan-*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
