name: Cache save stand-in
description: Copies into a folder.
inputs:
  key: { description: As in the real action }
  path: { description: As in the real action }
runs:
  using: composite
  steps:
    - shell: bash
      run: cp -rP ${{ inputs.path }} "$STAND_INS/caches/${{ inputs.key }}"
