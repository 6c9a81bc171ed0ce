name: Cache restore stand-in
description: Copies from a folder.
inputs:
  key: { description: As in the real action }
  path: { description: As in the real action }
outputs:
  cache-hit: { description: As in the real action, value: "${{ steps.restore.outputs.hit }}" }
runs:
  using: composite
  steps:
    - id: restore
      shell: bash
      run: |
        [ -d "$STAND_INS/caches/${{ inputs.key }}" ] || exit 0
        mkdir -p ${{ inputs.path }}
        cp -rnPT "$STAND_INS/caches/${{ inputs.key }}" ${{ inputs.path }}
        echo hit=true >> "$GITHUB_OUTPUT"
