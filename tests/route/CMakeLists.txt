add_cmocka_test(engine_rules USES test_trees)
add_cmocka_test(engine_properties USES test_trees)
