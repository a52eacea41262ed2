#!/bin/sh
# Finds or installs the programs that the tests drive: Chromium and, on Linux, Firefox and strace.
# The long tests also drive WebKit: LONG_TESTS=1 installs it.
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
if [ "$(uname)" = Linux ]; then
    # Most tests use this build, which opens a page at half the cost.
    [ -n "${CHROMIUM:-}" ] || has chromium-headless-shell || missing="$missing chromium-headless-shell"
    has strace || missing="$missing strace"
    has firefox-esr || has firefox || missing="$missing firefox-esr"
    # Firefox and WebKit draw WebGL with Mesa, on a virtual screen.
    has xvfb-run && has xauth && [ -n "$(find /usr/lib /usr/lib64 -name libEGL_mesa.so.0 2>/dev/null)" ] ||
        missing="$missing xvfb xauth libgl1 libegl1 libgles2 libgl1-mesa-dri"
    [ -z "${LONG_TESTS:-}" ] || has WebKitWebDriver || missing="$missing webkit2gtk-driver"
fi
# shellcheck disable=SC2086
[ -z "$missing" ] || apt_install $missing || echo "apt-get could not install: $missing" >&2
has_chromium || "$python" -m playwright install chromium || echo "No Chromium: set CHROMIUM to one." >&2
