# shellcheck shell=bash
# Sourced by the other scripts in tools: gets the dependencies and builds.
# Progress goes to stderr, so that a result on stdout can be piped.
# SDMABENCH_BUILD_DIR names another folder to build in; SDMABENCH_CMAKE_OPTIONS adds options.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034
build_dir=$(realpath -m "${SDMABENCH_BUILD_DIR:-$root/build}")
deps=$root/build/deps
# Each part that a build can do without has a prefix of its own here, so it can fail alone.
optional=$root/build/optional
needs_cmocka=false

readonly ROCM_PACKAGES=(rocr-runtime=6.3.3 hip-runtime-amd=6.3.3 libdrm=2.4.129 libnuma=2.0.18)
readonly CLANG_PACKAGES=(clang=22.1.0 lld=22.1.0 llvm-tools=22.1.0)
readonly UCX_PACKAGE=ucx=1.22.0 JANSSON_PACKAGE=jansson=2.14.1 CMOCKA_PACKAGE=cmocka=2.0.1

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

# Prints the conda-forge packages without which nothing builds on this machine, one a line.
missing_packages() {
    if [[ -z $rocm ]]; then
        printf '%s\n' "${ROCM_PACKAGES[@]}" "$JANSSON_PACKAGE"
    else
        has_header numa.h || echo libnuma=2.0.18
        has_header libdrm/amdgpu.h || echo libdrm=2.4.129
        has_header jansson.h || echo "$JANSSON_PACKAGE"
    fi
    has_recent_cmake || echo cmake=3.31.8
    has_command make || has_command ninja || echo ninja=1.13.2
}

# holds_packages PREFIX PACKAGE...
holds_packages() {
    [[ $(cat "$1/.packages" 2>/dev/null) == "${*:2}" ]]
}

# fetch_packages PREFIX PACKAGE...
fetch_packages() {
    local prefix=$1 client
    shift
    ! holds_packages "$prefix" "$@" || return 0
    client=$(conda_client)
    [[ -n $client ]] || return 1
    say "Installing from conda-forge into ${prefix#"$root"/}: $*"
    rm -rf "$prefix"
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 &&
        echo "$*" >"$prefix/.packages"
}

# install_packages PREFIX PACKAGE...: exits if they can't be had.
install_packages() {
    ! fetch_packages "$@" || return 0
    say "sdmabench needs: ${*:2}"
    say "Either put micromamba, mamba or conda on PATH where it can reach conda-forge (no root needed),"
    say "or install ROCm 6.3 or later (set ROCM_PATH unless it is in /opt/rocm) and one of these:"
    say "  apt install build-essential cmake libjansson-dev libnuma-dev libdrm-dev libcmocka-dev"
    say "  dnf install gcc make cmake jansson-devel numactl-devel libdrm-devel libcmocka-devel"
    say "  zypper install gcc make cmake libjansson-devel libnuma-devel libdrm-devel libcmocka-devel"
    say "Only the tests need cmocka."
    exit 5
}

# fetch_optional NAME PACKAGE...: remembers a failure, since a client that is offline can take
# minutes to give up.
fetch_optional() {
    local prefix=$optional/$1
    ! holds_packages "$prefix" "${@:2}" || return 0
    [[ -n $(conda_client) ]] || return 1
    [[ -e $prefix.failed ]] || ! fetch_packages "$prefix" "${@:2}" || return 0
    mkdir -p "$optional"
    touch "$prefix.failed"
    say "Going on without conda-forge's $1, which could not be fetched. To try again: rm $prefix.failed"
    return 1
}

# The functions below add to configure's `prefixes` and `options`.

choose_clang() {
    if ! has_command "${CC:-cc}"; then
        install_packages "$optional/clang" "${CLANG_PACKAGES[@]}"
        export CC=$optional/clang/bin/clang
    fi
    # A distribution's clang may not know the GPUs, so it is trusted only beside an installed ROCm.
    if [[ -n $rocm ]] && { [[ -x $rocm/llvm/bin/clang ]] || has_command clang; }; then
        return
    elif fetch_optional clang "${CLANG_PACKAGES[@]}"; then
        options+=(-DKERNEL_CLANG="$optional/clang/bin/clang")
        PATH=$PATH:$optional/clang/bin
    fi
}

choose_cmocka() {
    if has_header cmocka.h; then
        return
    elif $needs_cmocka; then
        install_packages "$optional/cmocka" "$CMOCKA_PACKAGE"
    fi
    ! holds_packages "$optional/cmocka" "$CMOCKA_PACKAGE" || prefixes+=("$optional/cmocka")
}

# Prints the folders that hold an installed libucp, the user's own choices first.
ucx_folders() {
    local folder prefix program
    program=$(command -v ucx_info || true)
    {
        tr : '\n' <<<"${LD_LIBRARY_PATH:-}"
        for prefix in ${program:+"${program%/bin/*}"} ${rocm:+"$rocm"}; do
            printf '%s\n' "$prefix"/lib{,64}
        done
        PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | sed -n 's|.*libucp.so.0 .*=> \(.*\)/.*|\1|p'
        printf '%s\n' {/usr/local,/opt/ucx}/lib{,64}
    } | while read -r folder; do
        [[ ! -e $folder/libucp.so.0 ]] || realpath "$folder"
    done
}

# ucx_minor_version FOLDER: prints nothing if that UCX has no headers.
ucx_minor_version() {
    awk '$2 == "UCP_API_MINOR" { print $3 }' "${1%/lib*}/include/ucp/api/ucp_version.h" 2>/dev/null || true
}

# Takes the first installed UCX that reaches GPU memory. Failing that, a machine with ROCm keeps
# its own UCX, and any other gets conda-forge's, which has the CUDA modules.
choose_ucx() {
    local gpu=rocm folder minor for_gpus='' for_hosts='' fetched=$optional/ucx
    [[ -e /dev/kfd || ! -e /dev/nvidiactl ]] || gpu=cuda
    while read -r folder; do
        minor=$(ucx_minor_version "$folder")
        if [[ -n $minor && $minor -lt 13 ]]; then
            continue
        elif [[ -e $folder/ucx/libuct_$gpu.so.0 ]]; then
            # Distributions package the headers apart, and MPI pulls in only the libraries.
            if [[ -z $minor ]]; then
                fetch_optional ucx "$UCX_PACKAGE" || continue
                options+=(-DUCX_HEADERS="$fetched/include")
            fi
            for_gpus=$folder
            break
        elif [[ -n $minor ]]; then
            for_hosts=${for_hosts:-$folder}
        fi
    done < <(ucx_folders)

    folder=${for_gpus:-$for_hosts}
    if [[ -z $for_gpus && (-z $for_hosts || -z $rocm) ]] && fetch_optional ucx "$UCX_PACKAGE"; then
        folder=$fetched/lib
        prefixes+=("$fetched")
    fi
    [[ -z $folder ]] || options+=(-Ducp_LIBRARY="$folder/libucp.so.0")
    if [[ -n $folder && -e $folder/ucx/libuct_$gpu.so.0 ]]; then
        return
    elif [[ $gpu == rocm ]]; then
        say "No UCX here reaches GPU memory. To get one: apt install libucx-dev on Debian 13, or build" \
            "UCX --with-rocm and put its lib in LD_LIBRARY_PATH."
    else
        say "No UCX here reaches GPU memory. To get one: build UCX --with-cuda and put its lib in" \
            "LD_LIBRARY_PATH."
    fi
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
    local directory=$1 packages extra prefixes=()
    shift
    # What CMake found last time is forgotten: a ROCm or UCX may have come or gone since.
    local options=(-U '*_LIBRARY' -U '*_INCLUDE_DIR' -U UCX_HEADERS -U KERNEL_CLANG)
    rocm=$(installed_rocm)
    [[ -z $rocm ]] || prefixes+=("$rocm")
    mapfile -t packages < <(missing_packages | sort -u)
    if [[ ${#packages[@]} -gt 0 ]]; then
        install_packages "$deps" "${packages[@]}"
        prefixes+=("$deps")
        has_recent_cmake || PATH=$deps/bin:$PATH
        PATH=$PATH:$deps/bin
    fi
    choose_clang
    choose_cmocka
    choose_ucx
    [[ -f $directory/CMakeCache.txt ]] || has_command make || options+=(-G Ninja)
    read -ra extra <<<"${SDMABENCH_CMAKE_OPTIONS:-}"
    mkdir -p "$directory"
    quietly "$directory/configure.log" cmake -S "$root" -B "$directory" "${options[@]}" \
        -DCMAKE_PREFIX_PATH="$(IFS=';' && echo "${prefixes[*]}")" "$@" "${extra[@]}"
    grep -h 'left out' "$directory/configure.log" | grep -v cmocka >&2 || true
}

# build DIRECTORY [TARGET]...
build() {
    say "Building in ${1#"$root"/}"
    quietly "$1/build.log" cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}
