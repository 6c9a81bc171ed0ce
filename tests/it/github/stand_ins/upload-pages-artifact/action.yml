name: Pages upload stand-in
description: Copies into a folder.
inputs:
  name: { description: As in the real action, default: github-pages }
  path: { description: As in the real action }
runs:
  using: composite
  steps:
    - shell: bash
      run: cp -rT "${{ inputs.path }}" "$STAND_INS/artifacts/${{ inputs.name }}"
