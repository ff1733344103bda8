add_layer(commands FOLDERS . bench check compare doctor engines latency net overlap topo transfers tune
          USES output sdma_packets Threads::Threads)
if(TARGET dep::ibverbs)
  add_program(worker-verbs DIRECTORY ${SDMABENCH_LIBEXEC_DIR} SOURCES doctor/verbs_worker/main.c
              USES protocol topology dep::ibverbs)
endif()
