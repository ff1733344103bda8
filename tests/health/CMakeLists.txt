foreach(name check check_acceptance check_blame check_campaign check_outputs check_seeded compare
             failed_calls field_reports fleet health_rules interruptions)
  add_cmocka_test(${name} USES commands)
endforeach()
add_cmocka_test(first_contact USES hardware_steps)
target_compile_definitions(test_first_contact PRIVATE CTEST="${CMAKE_CTEST_COMMAND}")

add_library(failing_malloc MODULE failing_malloc.c)
target_link_libraries(failing_malloc PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_failed_calls failing_malloc)
# AddressSanitizer has an allocator of its own, which can't be put behind this one.
target_compile_definitions(test_failed_calls PRIVATE
  FAILING_MALLOC="$<$<NOT:$<BOOL:${SDMABENCH_SANITIZE}>>:$<TARGET_FILE:failing_malloc>>")
