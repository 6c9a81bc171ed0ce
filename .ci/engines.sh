# shellcheck shell=bash
# Podman, for the ATOM recipe's test. Its image is made locally, from BusyBox.

apt_install podman runc busybox-static

# Where CI is itself a container, crun and Podman's usual limits are often refused.
export CONTAINERS_CONF="${tools:?}/containers.conf"
cat >"$CONTAINERS_CONF" <<'CONF'
[engine]
runtime = "runc"

[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
CONF
