add_cmocka_test(measure USES measure test_data)
