#!/bin/sh
# Finds or installs the programs that the tests drive: Chromium and, on Linux, strace.
set -eu
python=$1

has() { command -v "$1" >/dev/null 2>&1; }
has_chromium() { has "${CHROMIUM:-chromium}" || has chromium-browser || has google-chrome; }

apt_install() {
    has apt-get || return 1
    sudo=
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null || return 1
        sudo="sudo -n"
    fi
    echo "Installing $* with apt-get..."
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

missing=
has_chromium || missing="chromium fonts-dejavu-core"
[ "$(uname)" != Linux ] || has strace || missing="$missing strace"
# shellcheck disable=SC2086
[ -z "$missing" ] || apt_install $missing || echo "apt-get could not install: $missing" >&2
has_chromium || "$python" -m playwright install chromium || echo "No Chromium: set CHROMIUM to one." >&2
