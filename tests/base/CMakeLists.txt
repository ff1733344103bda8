add_cmocka_test(base)
