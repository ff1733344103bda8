add_cmocka_test(fuzz_topology SOURCES mutate.c USES test_trees commands)
add_cmocka_test(fuzz_transfers SOURCES mutate.c USES test_trees commands)
add_cmocka_test(fuzz_options SOURCES mutate.c USES cli)
