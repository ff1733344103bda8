# One test for each page: docs_README, docs_install and so on.
add_test_program(docs SOURCES markdown.c shell_words.c USES cli)
add_dependencies(test_docs programs)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  get_filename_component(name ${page} NAME_WE)
  add_test_run(docs_${name} $<TARGET_FILE:test_docs> ${page})
endforeach()

add_cmocka_test(formats USES cli)
add_dependencies(test_formats programs)
