# A tag such as v1.2.3 makes a draft release, with the binaries, the images and the Python wheel as its files.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  linux:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, options: ""}
          - {runner: ubuntu-24.04-arm, options: --no-wheel}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The archive takes the image's binary, which needs only Debian 12's glibc and not the runner's newer one.
      - name: Build the image
        run: |
          image=rimba:${GITHUB_REF_NAME#v}
          docker build --tag "$image" .
          docker cp "$(docker create "$image"):/usr/local/bin/rimba" "$RUNNER_TEMP/rimba"
      - run: scripts/release --binary "$RUNNER_TEMP/rimba" --tag "$GITHUB_REF_NAME" ${{ matrix.options }}
      - name: Save the image
        working-directory: target/dist
        run: |
          file=rimba-${GITHUB_REF_NAME#v}-image-$(uname -m).tar.gz
          docker save "rimba:${GITHUB_REF_NAME#v}" | gzip >"$file"
          sha256sum "$file" >"$file.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist

  macos:
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release --tag "$GITHUB_REF_NAME" --no-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist

  draft:
    needs: [check, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
        working-directory: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "CHANGELOG.md says what is different."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
