add_library(test_pages STATIC pages.c)
target_link_libraries(test_pages PUBLIC test_support)
sanitize(test_pages)

add_cmocka_test(report_browser USES test_pages)
add_cmocka_test(report_charts USES test_pages)
add_cmocka_test(report_commands USES test_pages commands)
add_cmocka_test(report_strings USES test_pages)
add_cmocka_test(report_terminal)
add_cmocka_test(report_wording USES commands)
add_cmocka_test(report_trace USES commands)

add_library(odd_host_name MODULE odd_host_name.c)
add_dependencies(test_report_strings odd_host_name)
target_compile_definitions(test_report_strings PRIVATE
  ODD_HOST_NAME_LIBRARY="$<TARGET_FILE:odd_host_name>")
