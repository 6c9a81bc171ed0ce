name: Install perfhound
description: >-
  Builds perfhound from the revision that `uses:` names, caches the binary, and puts it on PATH.
  A runner that finds no cached binary needs Rust and a C compiler.

runs:
  using: composite
  steps:
    - id: build
      name: Name the build
      shell: bash
      # The folder that joins PATH is named by nothing that a user or a pull request can set.
      run: | # zizmor: ignore[github-env]
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.* src suites workflows -type f -exec sha256sum {} + | LC_ALL=C sort | sha256sum)
        libc=$(getconf GNU_LIBC_VERSION)
        key="perfhound-$(uname -m)-${libc// /-}-${sources:0:16}"
        echo "key=$key" >> "$GITHUB_OUTPUT"
        echo "$HOME/.cache/perfhound-action/$key/bin" >> "$GITHUB_PATH"

    # A cache entry is tied to how its path is written, so the path must read alike on all runners.
    - id: cache
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.build.outputs.key }}
        path: ~/.cache/perfhound-action/${{ steps.build.outputs.key }}

    - name: Build perfhound
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        KEY: ${{ steps.build.outputs.key }}
      run: |
        export PATH="$PATH:$HOME/.cargo/bin"
        if ! command -v cargo > /dev/null; then
          echo "::error::There is no cached perfhound for this system ($KEY), and no Rust to build one."
          exit 1
        fi
        # From its own folder, so that the toolchain file of the repository under test has no say.
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --force --path . --root "$HOME/.cache/perfhound-action/$KEY" \
          --target-dir "$RUNNER_TEMP/perfhound-build"

    # Saved now rather than when the job ends, by when a pull request's code may have run.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.build.outputs.key }}
        path: ~/.cache/perfhound-action/${{ steps.build.outputs.key }}
