add_cmocka_test(assignment USES measure)
add_cmocka_test(planted_rates)
