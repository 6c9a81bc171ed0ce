name: Pages deployment stand-in
description: Moves the uploaded site to a folder.
runs:
  using: composite
  steps:
    - shell: bash
      run: mv -T "$STAND_INS/artifacts/github-pages" "$STAND_INS/pages"
