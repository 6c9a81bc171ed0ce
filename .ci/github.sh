# shellcheck shell=bash disable=SC2154
# The tools that run and lint the workflows, and emulate: a GitHub API that others wrote.

conda_install act=0.2.87 actionlint=1.7.12 'nodejs>=24'
pip_install zizmor==1.34.0
# Pinned, as the name's newest version is an unrelated project.
npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$tools/emulate" emulate@0.12.2
export PATH="$tools/emulate/node_modules/.bin:$PATH"
