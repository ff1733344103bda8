add_layer(run FOLDERS . remote USES protocol result tuning)
target_link_libraries(result PUBLIC run)
if(TARGET ucx_calls)
  add_program(worker-link DIRECTORY ${SDMABENCH_LIBEXEC_DIR}
    SOURCES remote/link_worker/connections.c remote/link_worker/main.c remote/link_worker/pmix.c
    USES ucx_calls protocol gpu)
endif()
