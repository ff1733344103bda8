add_layer(run FOLDERS . remote USES protocol result tuning)
if(TARGET ucx_calls)
  add_program(worker-control DIRECTORY ${SDMABENCH_LIBEXEC_DIR}
    SOURCES remote/control_worker/connections.c remote/control_worker/main.c remote/control_worker/pmix.c
    USES ucx_calls protocol gpu)
endif()
