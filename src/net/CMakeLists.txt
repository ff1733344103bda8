add_layer(net
  SOURCES address.c exchange.c follower.c gather.c labels.c link.c scheme.c seat.c station.c
          steps.c wire.c
  USES measure)
if(TARGET ucx_calls)
  add_program(worker-link DIRECTORY ${SDMABENCH_LIBEXEC_DIR}
    SOURCES link_worker/connections.c link_worker/main.c link_worker/pmix.c
    USES ucx_calls protocol gpu)
endif()
