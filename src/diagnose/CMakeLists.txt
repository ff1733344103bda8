add_layer(diagnose SOURCES access.c engines.c fabric.c findings.c host.c links.c probe.c software.c
                           ucx_transports.c verbs.c
          USES measure sdma_packets)
if(TARGET dep::ibverbs)
  add_program(worker-verbs DIRECTORY ${SDMABENCH_LIBEXEC_DIR} SOURCES verbs_worker.c
              USES protocol topology dep::ibverbs)
endif()
