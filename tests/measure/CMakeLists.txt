add_cmocka_test(measure USES commands data_pattern)
add_cmocka_test(peer_ratios)
add_cmocka_test(mixed_trial USES run LAUNCHER $<TARGET_FILE:kfdsim> --gpus 2 --)
