name: Pages deployment stand-in
description: Moves the uploaded site to a folder.
inputs:
  artifact_name: { description: As in the real action, default: github-pages }
runs:
  using: composite
  steps:
    - shell: bash
      run: mv -T "$STAND_INS/artifacts/${{ inputs.artifact_name }}" "$STAND_INS/pages"
