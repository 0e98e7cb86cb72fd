#!/bin/sh
# Sets up .venv. With the argument `test`, it also puts the tools that the tests need in .tools.
# With `slow`, it adds those of the slow tests.
# Root is used only to install what is missing of a compiler, a new enough Python, and TeX for `slow`.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools
level=${1:-}

have() { command -v "$1" >/dev/null 2>&1; }

install_as_root() {
    have apt-get || { echo "Install these first: $*" >&2; exit 1; }
    echo "Installing $* (this needs root)"
    sudo=; [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get -qq update || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
}

# Unpacks packages, and those that they need and the machine lacks, under .tools/${into:-root}.
# With $architecture, they are for another machine, which has no packages yet.
unpack() {
    echo "Unpacking $* into .tools"
    rm -rf "$tools/apt"
    mkdir -p "$tools/apt/lists/partial" "$tools/apt/cache/archives/partial"
    cat >"$tools/apt/apt.conf" <<CONF
Dir::State::Lists "$tools/apt/lists";
Dir::Cache "$tools/apt/cache";
Debug::NoLocking "true";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF
    [ -z "${architecture:-}" ] || cat >>"$tools/apt/apt.conf" <<CONF
APT::Architecture "$architecture";
APT::Architectures "$architecture";
Dir::State::status "/dev/null";
CONF
    apt-get -qq -c "$tools/apt/apt.conf" update || true  # one dead repository need not matter
    apt-get -qq -c "$tools/apt/apt.conf" install --download-only --reinstall \
        --no-install-recommends "$@" >/dev/null || return
    mkdir -p "$tools/${into:-root}"
    for package in "$tools"/apt/cache/archives/*.deb; do
        dpkg -x "$package" "$tools/${into:-root}" || return
    done
    rm -rf "$tools/apt"
}

# Installs conda-forge's packages under .tools/$1. The tests that need them skip if this fails.
from_conda() {
    prefix=$tools/$1
    shift
    if [ -e "$prefix/bin" ] || ! have micromamba; then return; fi
    echo "Installing $* into .tools"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" ||
        echo "$* could not be installed, so some tests will be skipped." >&2
}

# Keeps only the headers of conda-forge's packages, as .tools/headers/$1.
headers_from_conda() {
    kept=$tools/headers/$1 scratch=$tools/headers/scratch
    shift
    if [ -e "$kept" ] || ! have micromamba; then return; fi
    echo "Taking the headers of $* into .tools"
    mkdir -p "$scratch/include"
    if CONDA_PKGS_DIRS=$scratch/packages micromamba create --quiet --yes --no-deps \
        --prefix "$scratch/prefix" --channel conda-forge "$@"; then
        for folder in "$scratch"/prefix/include "$scratch"/prefix/targets/*/include; do
            [ ! -d "$folder" ] || cp -RL "$folder/." "$scratch/include"
        done
        mv "$scratch/include" "$kept"
    else
        echo "$* could not be fetched, so some tests will be skipped." >&2
    fi
    rm -rf "$scratch"
}

set_up_browser() {
    if have chromium || have chromium-browser || have google-chrome; then return; fi
    if grep -qs '^ID=debian' /etc/os-release; then
        (into=browser unpack chromium-headless-shell fonts-dejavu-core)
    else  # Ubuntu's Chromium is only a snap, which cannot be unpacked.
        .venv/bin/python -m playwright install chromium --only-shell || {
            echo "No Chromium could be had, so the tests of the report will not run." >&2
            return
        }
    fi
    mkdir -p "$tools/browser"
    touch "$tools/browser/ready"
}

# Makes an emulated ARM machine, with a 32-bit userland on a 64-bit kernel.
set_up_arm_machine() {
    rm -rf "$tools/arm"
    (into=arm/host unpack qemu-system-arm device-tree-compiler cpio e2fsprogs) &&
        (into=arm/kernel architecture=arm64 unpack linux-image-cloud-arm64 busybox-static) &&
        (into=arm/userland architecture=armhf unpack '?essential' mawk mount python3 gcc g++ \
            make libc6-dev openssh-server) &&
        sh tests/support/arm/assemble.sh "$tools"
}

find_python() {
    for name in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
}

make_venv() {
    if [ -z "$(find_python)" ]; then
        if have python3; then install_as_root python3.11; else install_as_root python3; fi
    fi
    python=$(find_python)
    [ -n "$python" ] || { echo "edgebench needs Python 3.11 or later." >&2; exit 1; }
    if "$python" -c 'import ensurepip' 2>/dev/null; then
        "$python" -m venv --clear .venv
    else  # Debian and Ubuntu keep ensurepip in a package of its own
        unpack python3-pip-whl
        "$python" -m venv --clear --without-pip .venv
        pip=$(ls "$tools"/root/usr/share/python-wheels/pip-*.whl)
        .venv/bin/python "$pip/pip" install --quiet "$pip"
    fi
}

# Installs $1 unless the stamp $2 is current. Python later compiles the few modules that it needs.
install_edgebench() {
    if cmp -s pyproject.toml "$2"; then return; fi
    echo "Installing edgebench into .venv"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable "$1"
    cp pyproject.toml "$2"
}

{ have gcc && have g++; } || install_as_root build-essential
.venv/bin/python -m pip --version >/dev/null 2>&1 || make_venv

if [ -z "$level" ]; then
    install_edgebench . .venv/installed
    exit 0
fi

install_edgebench '.[dev]' .venv/installed-dev &
installing=$!

if have apt-get && [ ! -e "$tools/ready" ]; then
    # Unpacked and not installed: installing openssh-server would open this machine to the network.
    # shellcheck disable=SC2046
    unpack openssh-server openssh-client libnss-wrapper openssl $(have git || echo git) \
        $(have cmake || echo cmake)
    touch "$tools/ready"
fi

have actionlint || from_conda conda actionlint
from_conda python3.6 python=3.6
wait "$installing"
if have apt-get && [ ! -e "$tools/browser/ready" ]; then set_up_browser; fi

[ "$level" = slow ] || exit 0

if have apt-get && ! { have pdflatex && have pdftotext; }; then
    install_as_root texlive-latex-recommended poppler-utils  # TeX does not work when only unpacked.
fi
from_conda ssh-servers 'openssh>=9.8' rclone
# These are the smallest packages of each major version. Debian's package has no headers.
headers_from_conda cudnn7 cudnn=7.6.5.32=h5754881_1
headers_from_conda cudnn8 cudnn=8.1.0.77=h469e712_0
headers_from_conda cudnn9 libcudnn-dev=9
headers_from_conda cuda cuda-cudart-dev_linux-64=12 cuda-crt-dev_linux-64=12
if have apt-get && [ ! -e "$tools/arm/ready" ]; then
    set_up_arm_machine ||
        echo "The emulated ARM machine could not be made, so its tests will be skipped." >&2
fi
if grep -qs '^ID=debian' /etc/os-release && ! have firefox-esr && [ ! -e "$tools/firefox/ready" ]
then
    (into=firefox unpack firefox-esr)
    touch "$tools/firefox/ready"
fi
