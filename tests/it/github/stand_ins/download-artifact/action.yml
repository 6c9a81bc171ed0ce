name: Artifact download stand-in
description: Like the real action, it fails on an absent name and not on a pattern that matches nothing.
inputs:
  name: { description: As in the real action }
  pattern: { description: As in the real action }
  path: { description: As in the real action, default: . }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        if [ -n "${{ inputs.name }}" ]; then
          cp -rT "$STAND_INS/artifacts/${{ inputs.name }}" "${{ inputs.path }}"
        else
          shopt -s nullglob
          for artifact in "$STAND_INS"/artifacts/${{ inputs.pattern }}; do
            mkdir -p "${{ inputs.path }}"
            cp -r "$artifact" "${{ inputs.path }}"
          done
        fi
