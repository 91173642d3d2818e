# What `prepare` and `with-engine` share.

# The private engine and its base image stay here between runs. Deleting the folder loses nothing else.
kept=/var/cache/diva-platform
# Engines keep what they have imported, so a base image that is made differently needs new names.
base_archive=$kept/base-with-apt.tar base_image=diva-base:with-apt

has() { command -v "$1" >/dev/null; }

can_install() { [ "$(id -u)" = 0 ] && has apt-get; }

engine_answers() { has docker && docker version >/dev/null 2>&1; }

# The rest is for the rigs of the backends without an engine.

require_root() {
    can_install && has micromamba && return
    echo "$1 can be started only as root on Debian, with micromamba, so its tests are skipped." >&2
    [ "${CI:-}" != true ]
    exit
}

# Usage: from_conda FOLDER PACKAGE...
from_conda() {
    [ -e "$1/installed" ] && return
    echo "Installing from conda-forge into $1: ${*:2}"
    rm -rf "$1"
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}" >/dev/null
    touch "$1/installed"
}

# Usage: choose_backend NAME FOLDER
# The folder becomes the command's own. Converted images go there too, unless TEST_IMAGES names a folder that keeps them.
choose_backend() {
    export TEST_BACKEND=$1 TEST_BASE_ARCHIVE=$base_archive TEST_IMAGES=${TEST_IMAGES:-$2/images} HOME=$2/home TMPDIR=$2/tmp
    install -d -o nobody "$TEST_IMAGES" "$HOME" "$TMPDIR"
    export PYTEST_ADDOPTS="-p no:cacheprovider" HYPOTHESIS_STORAGE_DIRECTORY=$HOME/hypothesis
}

use_apptainer() {
    from_conda "$kept/apptainer" apptainer=1.4.5
    export DIVA_APPTAINER=$kept/apptainer/bin/apptainer
}

# With the group of the engine's socket, a test can compare its scores with Docker's.
as_nobody() {
    local socket=${DOCKER_HOST:-unix:///var/run/docker.sock} groups=(--clear-groups)
    [ -S "${socket#unix://}" ] && groups=(--groups "$(stat -c %g "${socket#unix://}")")
    unshare --mount bash -c "$(declare -f show_only); show_only \"\$0\" \"\$PWD\" && exec \"\$@\"" \
        "$(python -c 'import sys; print(sys.base_prefix)')" \
        setpriv --reuid nobody --regid nogroup "${groups[@]}" env USER=nobody LOGNAME=nobody "$@"
}

# Python or the checkout may lie in root's home. In a mount namespace, that then holds these folders and nothing else.
show_only() {
    mount --bind /root /mnt && mount -t tmpfs -o mode=755 none /root || return
    for folder; do
        [[ $folder != /root/* ]] || mount --mkdir --bind "/mnt${folder#/root}" "$folder" || return
    done
    umount /mnt && cd "$PWD"
}
