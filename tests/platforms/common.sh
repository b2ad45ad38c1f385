# shellcheck shell=sh
# What the checks in this folder share. They run from the top of the repository, as root.

# Downloads, images and builds are kept here between runs. It is not under build/, since
# PostgreSQL's user must be able to read it.
cache=${DELAYQ_PLATFORMS:-/var/tmp/delayq-platforms}
mkdir -p "$cache"
scratch=$(mktemp -d)

fail() {
    echo "FAILED: $*" >&2
    exit 1
}
[ -n "$(find "$cache" -maxdepth 0 -type d -user "$(id -u)")" ] || fail "$cache is another user's"

# expect PATTERN TEXT
expect() {
    # shellcheck disable=SC2254 # It is a pattern.
    case $2 in
    $1) ;;
    *) fail "expected $1, and got: $2" ;;
    esac
}

# Run a command again and again until it succeeds, for two minutes at most.
await() {
    deadline=$(($(date +%s) + 120))
    until "$@" >"$scratch/awaited" 2>&1; do
        [ "$(date +%s)" -lt $deadline ] || fail "$* never succeeded: $(cat "$scratch/awaited")"
        sleep 0.2
    done
}

# Images of their own, apart from the user's.
export CONTAINERS_STORAGE_CONF="$cache/storage.conf"
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
    "$cache/images" /run/delayq-platforms >"$CONTAINERS_STORAGE_CONF"

# Make the image localhost/debian:SUITE, with no registry.
need_base() {
    ! podman image exists "localhost/debian:$1" || return 0
    # debootstrap removes its own folder when it has finished.
    if [ ! -e "$cache/$1/etc/os-release" ] || [ -e "$cache/$1/debootstrap" ]; then
        debootstrap --variant=minbase "$1" "$cache/$1" >/dev/null
    fi
    base=$(buildah from scratch)
    buildah copy --quiet "$base" "$cache/$1" /
    buildah commit --quiet --rm "$base" "localhost/debian:$1" >/dev/null
    rm -rf "${cache:?}/$1"
}

# need_conda NAME PACKAGE...    install these from conda-forge in $cache/NAME
need_conda() {
    command -v micromamba >/dev/null || fail "this check needs micromamba"
    prefix=$cache/$1
    shift
    [ -d "$prefix/conda-meta" ] || micromamba create -q -y -p "$prefix" -c conda-forge "$@"
}

# Run this script anew with a network of its own, which has only loopback.
enter_own_network() {
    if [ -z "${DELAYQ_OWN_NETWORK:-}" ]; then
        rm -rf "$scratch"
        DELAYQ_OWN_NETWORK=yes exec unshare --net "$0" "$@"
    fi
    ip link set lo up
}
