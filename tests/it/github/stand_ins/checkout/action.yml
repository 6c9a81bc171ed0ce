name: Checkout stand-in
description: Clones from the fake GitHub, as act cannot download the real action.
inputs:
  ref: { description: As in the real action, default: "${{ github.sha }}" }
  path: { description: As in the real action, default: . }
  fetch-depth: { description: As in the real action, default: "1" }
  persist-credentials: { description: Never kept here }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git init --quiet "${{ inputs.path }}"
        cd "${{ inputs.path }}"
        depth=${{ inputs.fetch-depth }}
        if [ "$depth" = 0 ]; then set -- '+refs/heads/*:refs/remotes/origin/*'; else set -- "--depth=$depth"; fi
        git fetch --quiet "$STAND_INS/origin.git" "${{ inputs.ref }}" "$@"
        git checkout --quiet FETCH_HEAD
