name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    name: Release a Linux binary
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # to create the release
    env:
      ARCHIVE: perfhound-x86_64-linux.tar.gz
      # Its glibc is 2.31, so the binary also runs in ROCm's Ubuntu 22.04 images.
      BUILDER: rust:1.97.1-bullseye@sha256:02d78ca3f928195c2a907543de778adfd728ad7e2a24fdc6aef582b7c77842e0
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build, and check that the tag names this version
        run: |
          docker run --rm --volume "$PWD:/source" --workdir /source "$BUILDER" cargo build --release --locked
          test "$(target/release/perfhound --version)" = "perfhound ${GITHUB_REF_NAME#v}"
      - name: Pack
        run: |
          tar -czf "$ARCHIVE" LICENSE README.md -C target/release perfhound
          sha256sum "$ARCHIVE" > "$ARCHIVE.sha256"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$ARCHIVE" "$ARCHIVE.sha256"
