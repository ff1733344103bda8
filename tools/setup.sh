# shellcheck shell=bash
# Sourced by tools/run, tools/test and tools/lint: gets the dependencies and builds.
# Progress goes to stderr, so that a result on stdout can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$root/build/deps

readonly ROCM_PACKAGES=(rocr-runtime=6.3.3 hip-runtime-amd=6.3.3 libdrm=2.4.129 libnuma=2.0.18)
readonly CLANG_PACKAGES=(clang=22.1.0 lld=22.1.0 llvm-tools=22.1.0)
readonly UCX_PACKAGE=ucx=1.22.0

say() {
    echo "$*" >&2
}

# Prints the first ROCm installation whose libhsakmt can create queues by engine ID (6.3 or later).
installed_rocm() {
    local prefix
    for prefix in ${ROCM_PATH:+"$ROCM_PATH"} /opt/rocm; do
        if grep -qs hsaKmtCreateQueueExt "$prefix/include/hsakmt/hsakmt.h"; then
            echo "$prefix"
            return
        fi
    done
}

has_command() {
    command -v "$1" >/dev/null
}

has_header() {
    echo "#include <$1>" | "${CC:-cc}" -E ${rocm:+-I"$rocm/include"} - >/dev/null 2>&1
}

has_recent_cmake() {
    has_command cmake &&
        printf '3.22\n%s\n' "$(cmake --version | awk 'NR == 1 { print $3 }')" | sort -CV
}

conda_client() {
    local client
    for client in micromamba mamba conda; do
        if has_command "$client"; then
            echo "$client"
            return
        fi
    done
}

# Prints the conda-forge packages that this machine needs, one a line.
missing_packages() {
    if [[ -z $rocm ]]; then
        printf '%s\n' "${ROCM_PACKAGES[@]}" "${CLANG_PACKAGES[@]}" "$UCX_PACKAGE"
    else
        has_header numa.h || echo libnuma=2.0.18
        has_header libdrm/amdgpu.h || echo libdrm=2.4.129
        [[ -x $rocm/llvm/bin/clang ]] || has_command clang || printf '%s\n' "${CLANG_PACKAGES[@]}"
        # UCX is optional, so its absence alone never demands a conda client.
        has_header ucp/api/ucp.h || [[ -z $(conda_client) ]] || echo "$UCX_PACKAGE"
    fi
    has_header jansson.h || echo jansson=2.14.1
    has_header cmocka.h || echo cmocka=2.0.1
    has_command "${CC:-cc}" || printf '%s\n' "${CLANG_PACKAGES[@]}"
    has_recent_cmake || echo cmake=3.31.8
    has_command make || has_command ninja || echo ninja=1.13.2
}

# install_packages PREFIX PACKAGE...: does nothing if PREFIX already holds exactly these.
install_packages() {
    local prefix=$1 client
    shift
    [[ $# -gt 0 && $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
    client=$(conda_client)
    if [[ -z $client ]]; then
        say "sdmabench needs: $*"
        say "Either put micromamba, mamba or conda on PATH (no root needed) and run this again, or"
        say "install ROCm 6.3 or later (set ROCM_PATH unless it is in /opt/rocm) and, on Debian or"
        say "Ubuntu: apt install build-essential cmake libjansson-dev libcmocka-dev libnuma-dev libdrm-dev"
        exit 5
    fi
    say "Installing from conda-forge into ${prefix#"$root"/}: $*"
    rm -rf "$prefix"
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/.packages"
}

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 || {
        cat "$log" >&2
        exit 1
    }
}

# configure DIRECTORY [CMAKE OPTION]...
configure() {
    local directory=$1 packages options=()
    shift
    rocm=$(installed_rocm)
    mapfile -t packages < <(missing_packages | sort -u)
    install_packages "$deps" "${packages[@]}"
    has_recent_cmake || PATH=$deps/bin:$PATH
    PATH=$PATH:$deps/bin
    has_command "${CC:-cc}" || export CC=$deps/bin/clang
    [[ -f $directory/CMakeCache.txt ]] || has_command make || options+=(-G Ninja)
    mkdir -p "$directory"
    quietly "$directory/configure.log" cmake -S "$root" -B "$directory" "${options[@]}" \
        -DCMAKE_PREFIX_PATH="${rocm:+$rocm;}$deps" "$@"
    grep -h 'left out' "$directory/configure.log" >&2 || true
}

# build DIRECTORY [TARGET]
build() {
    say "Building in ${1#"$root"/}"
    quietly "$1/build.log" cmake --build "$1" --parallel "$(nproc)" ${2:+--target "$2"}
}
