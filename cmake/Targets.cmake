# The kinds of target that this project has.

add_custom_target(programs) # all that a run needs, without the tests

function(sanitize target)
  if(SDMABENCH_SANITIZE)
    set(flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # An older clang stops at NULL + 0, the end of an empty array, which C has since defined.
    if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 20)
      list(APPEND flags -fno-sanitize=pointer-overflow)
    endif()
    target_compile_options(${target} PRIVATE ${flags})
    target_compile_definitions(${target} PRIVATE SDMABENCH_SANITIZE) # clang defines no macro itself
    # The runtimes go into programs alone, and statically: GCC's shared ones load the system's
    # libstdc++, which can be too old for HIP's.
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      target_link_options(${target} PRIVATE ${flags}
        "$<$<C_COMPILER_ID:GNU>:SHELL:-static-libasan -static-libubsan>"
        "$<$<C_COMPILER_ID:Clang>:LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/sanitizer.map>")
    endif()
  endif()
endfunction()

# add_layer(<name> [SOURCES ...] [FOLDERS ...] USES ...): a static library whose headers are included
# from src/. It has the SOURCES, and every C file in the FOLDERS.
function(add_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;FOLDERS;USES" ${ARGN})
  foreach(folder IN LISTS ARG_FOLDERS)
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.c)
    list(APPEND ARG_SOURCES ${found})
  endforeach()
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  sanitize(${name})
endfunction()

# add_program(<name> DIRECTORY <build directory> SOURCES ... USES ...): built and installed at the
# same relative place.
function(add_program name)
  cmake_parse_arguments(ARG "" "DIRECTORY" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  file(RELATIVE_PATH destination ${PROJECT_BINARY_DIR} ${ARG_DIRECTORY})
  file(RELATIVE_PATH to_libraries ${ARG_DIRECTORY} ${PROJECT_BINARY_DIR}/lib/sdmabench)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ARG_DIRECTORY}
                        INSTALL_RPATH "$ORIGIN/${to_libraries}")
  sanitize(${name})
  install(TARGETS ${name} DESTINATION ${destination})
  set_property(GLOBAL APPEND PROPERTY INSTALLED_BINARIES $<TARGET_FILE:${name}>)
  add_dependencies(programs ${name})
endfunction()

# add_test_program(<name> [SOURCES ...] [USES ...]): builds test_<name>.c.
function(add_test_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(test_${name} test_${name}.c ${ARG_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support ${ARG_USES})
  sanitize(test_${name})
endfunction()

# add_test_run(<name> <command>...): a test that has build/bin first on PATH.
function(add_test_run name)
  add_test(NAME ${name} COMMAND ${ARGN})
  # A developer's own visibility settings must not reach the simulated machines.
  set(environment PATH=path_list_prepend:${SDMABENCH_BIN_DIR} UCX_NET_DEVICES=set:lo
      HIP_VISIBLE_DEVICES=unset: CUDA_VISIBLE_DEVICES=unset: ROCR_VISIBLE_DEVICES=unset:)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
                       ENVIRONMENT_MODIFICATION "${environment}")
endfunction()

# add_cmocka_test(<name> [SOURCES ...] [USES ...] [LAUNCHER ...]): both of the above. The test runs
# under LAUNCHER, if one is given.
function(add_cmocka_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LAUNCHER" ${ARGN})
  add_test_program(${name} SOURCES ${ARG_SOURCES} USES ${ARG_USES})
  add_test_run(${name} ${ARG_LAUNCHER} $<TARGET_FILE:test_${name}>)
endfunction()

# add_skipped_tests(<reason> <name>...): stands in for tests that this build can't make, so that the
# summary names them.
function(add_skipped_tests reason)
  foreach(name IN LISTS ARGN)
    add_test_run(${name} sh -c [[echo "SKIP: $0" && exit 77]] "${reason}")
  endforeach()
endfunction()
