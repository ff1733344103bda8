add_cmocka_test(measure USES measure test_data)
add_cmocka_test(peer_ratios)
