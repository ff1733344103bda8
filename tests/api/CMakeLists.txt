add_cmocka_test(api_installed)
add_dependencies(test_api_installed library_shared library_static kfdsim)
set(dependency_dirs "")
foreach(library ${jansson_LIBRARY} ${numa_LIBRARY} ${drm_amdgpu_LIBRARY} ${HIP_LIBRARY})
  get_filename_component(directory ${library} DIRECTORY)
  list(APPEND dependency_dirs ${directory})
endforeach()
list(REMOVE_DUPLICATES dependency_dirs)
list(JOIN dependency_dirs ":" dependency_dirs)
set(has_hip "$<AND:$<BOOL:${HIP_LIBRARY}>,$<BOOL:${KERNEL_CLANG}>>")
target_compile_definitions(test_api_installed PRIVATE CMAKE="${CMAKE_COMMAND}"
  GENERATOR="${CMAKE_GENERATOR}" MAKER="${CMAKE_MAKE_PROGRAM}" C_COMPILER="${CMAKE_C_COMPILER}"
  KERNEL_CLANG="${KERNEL_CLANG}" HIP_LIBRARY="$<${has_hip}:${HIP_LIBRARY}>"
  DEPENDENCY_DIRS="${dependency_dirs}"
  SANITIZER_FLAGS="$<$<BOOL:${SDMABENCH_SANITIZE}>:-fsanitize=address$<COMMA>undefined>")

# The test above compiles these against the installed headers. Here they are only shown to the linter.
add_library(abi_1 OBJECT EXCLUDE_FROM_ALL abi_1.c)
target_link_libraries(abi_1 PRIVATE library_shared)
add_library(copy_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/copy.c)
target_link_libraries(copy_example PRIVATE library_shared)
