# Finds what is installed; downloads nothing. The packages' own CMake and pkg-config files are
# passed over: libhsakmt's omit its dependencies, and in some ROCm releases name missing targets.

list(APPEND CMAKE_PREFIX_PATH $ENV{ROCM_PATH} /opt/rocm)
find_package(Threads REQUIRED)

# find_dependency_library(<name> HEADER h LIBRARY l [SUFFIXES dirs] [HINT text])
# Defines the target dep::<name>. With a HINT, absence is an error that gives it.
function(find_dependency_library name)
  cmake_parse_arguments(ARG "" "HEADER;HINT" "LIBRARY;SUFFIXES" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${ARG_HEADER} PATH_SUFFIXES ${ARG_SUFFIXES})
  find_library(${name}_LIBRARY NAMES ${ARG_LIBRARY} PATH_SUFFIXES lib64)
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(dep::${name} UNKNOWN IMPORTED)
    set_target_properties(dep::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  elseif(ARG_HINT)
    message(FATAL_ERROR "${name} was not found. Install ${ARG_HINT}, or let tools/run fetch it.")
  else()
    message(STATUS "${name} was not found; what needs it is left out")
  endif()
endfunction()

find_dependency_library(jansson HEADER jansson.h LIBRARY jansson HINT "libjansson-dev")
find_dependency_library(numa HEADER numa.h LIBRARY numa HINT "libnuma-dev")
# libdrm must be shared: two copies of libhsakmt in one process work only through one libdrm.
find_dependency_library(drm HEADER drm.h SUFFIXES libdrm LIBRARY libdrm.so HINT "libdrm-dev")
find_dependency_library(drm_amdgpu HEADER amdgpu.h SUFFIXES libdrm LIBRARY libdrm_amdgpu.so
                        HINT "libdrm-dev")
find_dependency_library(hsakmt HEADER hsakmt/hsakmt.h LIBRARY libhsakmt.a
                        HINT "ROCm 6.3 or later (hsa-rocr-dev) and set ROCM_PATH")
target_link_libraries(dep::hsakmt INTERFACE dep::drm_amdgpu dep::drm dep::numa Threads::Threads
                      rt ${CMAKE_DL_LIBS})
# ROCr is never linked. The library only calls the copy that HIP has loaded.
find_path(rocr_INCLUDE_DIR hsa/hsa_ext_amd.h HINTS ${hsakmt_INCLUDE_DIR} REQUIRED)
add_library(dep::rocr_headers INTERFACE IMPORTED)
target_include_directories(dep::rocr_headers INTERFACE ${rocr_INCLUDE_DIR})
find_dependency_library(ucs HEADER ucs/type/status.h LIBRARY ucs)
find_dependency_library(ucp HEADER ucp/api/ucp.h LIBRARY ucp)
find_dependency_library(ibverbs HEADER infiniband/verbs.h LIBRARY ibverbs)

include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES dep::hsakmt)
check_c_source_compiles("#include <hsakmt/hsakmt.h>
  int main(void) { return hsaKmtCreateQueueExt(0, HSA_QUEUE_SDMA_BY_ENG_ID, 0, 0, 0, 0, 0, 0, 0); }"
  HSAKMT_CAN_PIN_ENGINES)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT HSAKMT_CAN_PIN_ENGINES)
  unset(HSAKMT_CAN_PIN_ENGINES CACHE)
  message(FATAL_ERROR "${hsakmt_LIBRARY} can't create queues by engine ID: use ROCm 6.3 or later.")
endif()

if(BUILD_TESTING)
  find_dependency_library(cmocka HEADER cmocka.h LIBRARY cmocka
                          HINT "libcmocka-dev (or pass -DBUILD_TESTING=OFF)")
  find_dependency_library(rocr HEADER hsa/hsa_ext_amd.h LIBRARY hsa-runtime64)
endif()

# HIP is opened at run time. This is only a place to look, after the site's own.
find_library(HIP_LIBRARY amdhip64)
