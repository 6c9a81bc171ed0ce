name: Artifact upload stand-in
description: Copies into a folder. Like the real action, it leaves out hidden files and refuses a name twice.
inputs:
  name: { description: As in the real action }
  path: { description: As in the real action }
  overwrite: { description: As in the real action, default: "false" }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        artifact="$STAND_INS/artifacts/${{ inputs.name }}"
        path="${{ inputs.path }}"
        [ -e "$path" ] || exit 0
        if ${{ inputs.overwrite }}; then rm -rf "$artifact"; fi
        mkdir "$artifact"
        if [ -d "$path" ]; then cp -r "$path"/* "$artifact"; else cp "$path" "$artifact"; fi
