add_layer(protocol SOURCES layout.c protocol.c USES base method_settings)
add_layer(worker
  SOURCES kernel_check.c load.c peering.c serve.c staging.c timing.c transfers.c verify.c
  USES protocol gpu placement data_pattern)

function(add_worker name table library)
  add_program(worker-${name} DIRECTORY ${SDMABENCH_LIBEXEC_DIR} SOURCES main.c
              USES worker ${library})
  target_compile_definitions(worker-${name} PRIVATE WORKER_METHOD=${table})
endfunction()

add_worker(sdma SDMA_METHOD method_sdma)
add_worker(sdma-gpu SDMA_GPU_METHOD method_sdma_gpu)
add_worker(runtime RUNTIME_METHOD method_stream)
add_worker(kernel KERNEL_METHOD method_stream)
if(TARGET method_ucx)
  add_worker(ucx UCX_METHOD method_ucx)
endif()
