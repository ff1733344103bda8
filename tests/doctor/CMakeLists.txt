add_cmocka_test(findings USES test_trees diagnose)
add_cmocka_test(doctor)
