name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    continue-on-error: ${{ endsWith(matrix.runner, '-arm') }} # No Arm wheel has been built yet.
    container:
      image: debian:12
      options: --privileged # The check mounts /proc in the roots that it makes.
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: make check-packages
      - run: packaging/wheel/collect-sources
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: build/dist/*.*

  image:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    continue-on-error: ${{ endsWith(matrix.runner, '-arm') }} # No Arm wheel has been built yet.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: build/dist
      - run: docker build --build-context wheel=build/dist --tag stillframe .
      - run: docker run --rm stillframe --version
      - run: docker save stillframe | gzip > "stillframe-image-$(uname -m).tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.runner }}
          path: stillframe-image-*

  draft:
    if: github.ref_type == 'tag'
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft ./*
        env:
          GH_TOKEN: ${{ github.token }}
