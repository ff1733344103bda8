cmake_minimum_required(VERSION 3.22)
project(sdmabench VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Copy-engine benchmark and diagnostics for AMD Instinct nodes")

option(BUILD_TESTING "Build the tests" ON)
option(SDMABENCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SDMABENCH_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla $<$<BOOL:${SDMABENCH_WERROR}>:-Werror>)
# Integer constants are enumerators here, and clang warns of each one that meets a double.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-enum-float-conversion>)

# The build tree has the installed layout, so programs find each other the same way in both.
set(SDMABENCH_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SDMABENCH_LIBEXEC_DIR ${PROJECT_BINARY_DIR}/libexec/sdmabench)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
add_subdirectory(tools/kfdsim)
add_subdirectory(tests/hardware) # it is installed, so it needs neither cmocka nor BUILD_TESTING
add_subdirectory(packaging) # after every program
if(BUILD_TESTING)
  enable_testing()
  if(TARGET dep::cmocka)
    add_subdirectory(tests)
  endif()
  add_subdirectory(tools/speed)
endif()
