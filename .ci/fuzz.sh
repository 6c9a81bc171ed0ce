# shellcheck shell=bash
# The fuzz targets are a crate of their own. It gets the same versions, and the same lints.

apt_install g++
cp Cargo.lock tests/fuzz/
step cargo fmt --check --manifest-path tests/fuzz/Cargo.toml
step cargo clippy --manifest-path tests/fuzz/Cargo.toml --target-dir target -- -D warnings
