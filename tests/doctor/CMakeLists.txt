add_cmocka_test(findings USES test_trees commands)
add_cmocka_test(doctor)
