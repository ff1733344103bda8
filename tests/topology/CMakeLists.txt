add_library(test_trees STATIC tree.c)
target_link_libraries(test_trees PUBLIC test_support route)
sanitize(test_trees)

add_cmocka_test(sysfs USES test_trees)
add_cmocka_test(visibility USES test_trees)
