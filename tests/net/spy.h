#ifndef SDMABENCH_TESTS_NET_SPY_H
#define SDMABENCH_TESTS_NET_SPY_H

/* Variables that put ucp_spy.c in front of UCP. */
#define WITH_SPY \
    "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" BUILD_DIR "/tests/net/libucp_spy.so"

#endif
