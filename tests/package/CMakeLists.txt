add_cmocka_test(manual USES cli kfdsim_launcher)
add_dependencies(test_manual manual programs)

# A sanitized build is never packaged, and is set up like any other.
if(NOT SDMABENCH_SANITIZE)
  add_cmocka_test(setup)

  set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
  file(WRITE ${settings} "")
  foreach(name CMAKE_C_COMPILER CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH)
    file(APPEND ${settings} "set(${name} [[${${name}}]] CACHE STRING \"\")\n")
  endforeach()
  add_cmocka_test(configure)
  target_compile_definitions(test_configure PRIVATE CMAKE="${CMAKE_COMMAND}"
    GENERATOR="${CMAKE_GENERATOR}" SETTINGS="${settings}" HSAKMT_LIBRARY="${hsakmt_LIBRARY}"
    HSAKMT_HEADERS="${hsakmt_headers}" JANSSON_HEADERS="${jansson_INCLUDE_DIR}")

  add_cmocka_test(package)
  add_dependencies(test_package installation)
  foreach(name HIP ucp)
    set(folder "")
    if(${name}_LIBRARY)
      get_filename_component(folder ${${name}_LIBRARY} DIRECTORY)
    endif()
    string(TOUPPER ${name} name)
    target_compile_definitions(test_package PRIVATE ${name}_DIR="${folder}")
  endforeach()
  target_compile_definitions(test_package PRIVATE CMAKE="${CMAKE_COMMAND}"
                             CPACK="${CMAKE_CPACK_COMMAND}"
                             SOURCE_DIR="${PROJECT_SOURCE_DIR}")
else()
  add_skipped_tests("a sanitized build is never packaged or set up" setup configure package)
endif()
