add_cmocka_test(measure USES commands test_data)
add_cmocka_test(peer_ratios)
