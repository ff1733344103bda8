add_cmocka_test(measure USES commands data_pattern)
add_cmocka_test(peer_ratios)
