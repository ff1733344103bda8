# Finds what is installed; downloads nothing. The packages' own CMake and pkg-config files are
# passed over: libhsakmt's omit its dependencies, and in some ROCm releases name missing targets.

list(APPEND CMAKE_PREFIX_PATH $ENV{ROCM_PATH} /opt/rocm)
find_package(Threads REQUIRED)
include(CheckCSourceCompiles)

# find_dependency_library(<name> HEADER h LIBRARY l [SUFFIXES dirs] [PACKAGES apt dnf zypper])
# Defines the target dep::<name>. With PACKAGES, absence is an error that names them.
function(find_dependency_library name)
  cmake_parse_arguments(ARG "" "HEADER" "LIBRARY;SUFFIXES;PACKAGES" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${ARG_HEADER} PATH_SUFFIXES ${ARG_SUFFIXES})
  find_library(${name}_LIBRARY NAMES ${ARG_LIBRARY} PATH_SUFFIXES lib64)
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    import_library(${name})
    target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIR})
  elseif(ARG_PACKAGES)
    list(POP_FRONT ARG_PACKAGES apt dnf zypper)
    message(FATAL_ERROR "${name} was not found. Let tools/run fetch it, or install it:\n"
            "  apt install ${apt}\n  dnf install ${dnf}\n  zypper install ${zypper}")
  else()
    message(STATUS "${name} was not found; what needs it is left out")
  endif()
endfunction()

function(import_library name)
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
endfunction()

# The include folder of the prefix that holds `library` (in lib, lib64 or lib/<triplet>), if it has
# `header`.
function(headers_beside library header result)
  string(REGEX REPLACE "/lib(64)?(/[^/]+-linux-[^/]+)?/[^/]+$" "" prefix ${library})
  set(${result} "" PARENT_SCOPE)
  foreach(folder ${prefix}/include ${prefix}/usr/include) # /lib is often a link to /usr/lib
    if(EXISTS ${folder}/${header})
      set(${result} ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# pin_headers(<result> <include folder> <subfolder>...): makes these subfolders win over their
# namesakes in other dependencies' prefixes, such as an older ROCm's beside Jansson. The links'
# folder is named for its source, so that a change of prefix rebuilds everything.
function(pin_headers result source)
  file(REAL_PATH ${source} source)
  string(REPLACE ${PROJECT_SOURCE_DIR} "" name ${source})
  string(MAKE_C_IDENTIFIER ${ARGV2}${name} name)
  set(folder ${PROJECT_BINARY_DIR}/headers/${name})
  file(MAKE_DIRECTORY ${folder})
  foreach(subfolder IN LISTS ARGN)
    file(CREATE_LINK ${source}/${subfolder} ${folder}/${subfolder} SYMBOLIC)
  endforeach()
  include_directories(BEFORE SYSTEM ${folder})
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# hsakmt_accepts(<result> <call>): asks again whenever the library is another one.
function(hsakmt_accepts result call)
  file(TIMESTAMP ${hsakmt_LIBRARY} time)
  string(MD5 key "${hsakmt_LIBRARY} ${time} ${call}")
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${hsakmt_headers})
  set(CMAKE_REQUIRED_LIBRARIES dep::hsakmt)
  check_c_source_compiles("#include <hsakmt/hsakmt.h>\nint main(void) { return ${call}; }"
                          HSAKMT_${key})
  set(${result} ${HSAKMT_${key}} PARENT_SCOPE)
  if(NOT HSAKMT_${key})
    unset(HSAKMT_${key} CACHE) # the cause may be mended without touching the library
  endif()
endfunction()

find_dependency_library(jansson HEADER jansson.h LIBRARY jansson
                        PACKAGES libjansson-dev jansson-devel libjansson-devel)
find_dependency_library(numa HEADER numa.h LIBRARY numa
                        PACKAGES libnuma-dev numactl-devel libnuma-devel)
# libdrm must be shared: two copies of libhsakmt in one process work only through one libdrm.
find_dependency_library(drm HEADER drm.h SUFFIXES libdrm LIBRARY libdrm.so
                        PACKAGES libdrm-dev libdrm-devel libdrm-devel)
find_dependency_library(drm_amdgpu HEADER amdgpu.h SUFFIXES libdrm LIBRARY libdrm_amdgpu.so
                        PACKAGES libdrm-dev libdrm-devel libdrm-devel)

# libhsakmt's structures grow between releases, so other headers than its own corrupt memory.
find_library(hsakmt_LIBRARY libhsakmt.a PATH_SUFFIXES lib64)
string(CONCAT get_rocm "Let tools/run fetch ROCm, or install 6.3 or later and set ROCM_PATH:\n"
       "  apt install hsa-rocr-dev\n  dnf install hsa-rocr-devel\n  zypper install hsa-rocr-devel")
if(NOT hsakmt_LIBRARY)
  message(FATAL_ERROR "libhsakmt.a was not found. ${get_rocm}")
endif()
headers_beside(${hsakmt_LIBRARY} hsakmt/hsakmt.h rocm_headers)
if(NOT rocm_headers)
  message(FATAL_ERROR "${hsakmt_LIBRARY} has no headers in its own prefix. ${get_rocm}")
endif()
pin_headers(hsakmt_headers ${rocm_headers} hsakmt)
import_library(hsakmt)
target_link_libraries(dep::hsakmt INTERFACE dep::drm_amdgpu dep::drm dep::numa Threads::Threads
                      rt ${CMAKE_DL_LIBS})
hsakmt_accepts(can_pin "hsaKmtCreateQueueExt(0, HSA_QUEUE_SDMA_BY_ENG_ID, 0, 0, 0, 0, 0, 0, 0)")
if(NOT can_pin)
  message(FATAL_ERROR "${hsakmt_LIBRARY} can't create queues by engine ID. ${get_rocm}")
endif()
# The type of this argument changed in https://github.com/ROCm/rocm-systems/pull/8591.
hsakmt_accepts(has_map_flags "hsaKmtMapMemoryToGPUNodes(0, 0, 0, (HsaMemMapFlags){0}, 0, 0)")
target_compile_definitions(dep::hsakmt INTERFACE
  HSAKMT_MAP_FLAGS=$<IF:$<BOOL:${has_map_flags}>,HsaMemMapFlags,HsaMemFlags>)

# ROCr is never linked. The library only calls the copy that HIP has loaded.
find_path(rocr_INCLUDE_DIR hsa/hsa_ext_amd.h HINTS ${rocm_headers} REQUIRED)
add_library(dep::rocr_headers INTERFACE IMPORTED)
target_include_directories(dep::rocr_headers INTERFACE ${rocr_INCLUDE_DIR})

# UCX keeps its ABI, so another release's headers will do where a machine has only the libraries.
set(UCX_HEADERS "" CACHE PATH "The folder that holds ucp/api/ucp.h, if it is not beside libucp")
find_library(ucp_LIBRARY ucp PATH_SUFFIXES lib64)
set(ucx_headers ${UCX_HEADERS})
if(ucp_LIBRARY AND NOT ucx_headers)
  headers_beside(${ucp_LIBRARY} ucp/api/ucp_version.h ucx_headers)
endif()
if(ucp_LIBRARY AND ucx_headers)
  file(STRINGS ${ucx_headers}/ucp/api/ucp_version.h ucx_version REGEX "define UCP_API_M[AI][JN]OR ")
  string(REGEX REPLACE "[^0-9]+([0-9]+)[^0-9]+([0-9]+)" "\\1.\\2" ucx_version "${ucx_version}")
  if(ucx_version VERSION_LESS 1.13)
    message(STATUS "UCX ${ucx_version} is older than 1.13; what needs it is left out")
  else()
    pin_headers(ucp_INCLUDE_DIR ${ucx_headers} ucp ucs uct)
    string(REGEX REPLACE "libucp([^/]*)$" "libucs\\1" ucs_LIBRARY ${ucp_LIBRARY})
    import_library(ucp)
    import_library(ucs)
  endif()
else()
  message(STATUS "UCX was not found; what needs it is left out")
endif()
find_dependency_library(ibverbs HEADER infiniband/verbs.h LIBRARY ibverbs)

if(BUILD_TESTING)
  find_dependency_library(cmocka HEADER cmocka.h LIBRARY cmocka)
  find_dependency_library(rocr HEADER hsa/hsa_ext_amd.h LIBRARY hsa-runtime64)
endif()

# HIP is opened at run time. This is only a place to look, after the site's own.
find_library(HIP_LIBRARY amdhip64)
