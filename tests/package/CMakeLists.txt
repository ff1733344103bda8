add_cmocka_test(manual USES cli_help kfdsim_launcher)
add_dependencies(test_manual manual programs)

# A sanitized build is never packaged.
if(NOT SDMABENCH_SANITIZE)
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
endif()
