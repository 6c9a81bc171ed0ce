name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    name: Release a Linux binary
    # An older system, so that the binary also runs on the glibc of ROCm's Ubuntu 22.04 images.
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    permissions:
      contents: write # to create the release
    env:
      ARCHIVE: perfhound-x86_64-linux.tar.gz
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build, and check that the tag names this version
        run: |
          cargo build --release --locked
          test "$(target/release/perfhound --version)" = "perfhound ${GITHUB_REF_NAME#v}"
      - name: Pack
        run: |
          tar -czf "$ARCHIVE" LICENSE README.md -C target/release perfhound
          sha256sum "$ARCHIVE" > "$ARCHIVE.sha256"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$ARCHIVE" "$ARCHIVE.sha256"
