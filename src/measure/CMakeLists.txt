add_layer(protocol SOURCES layout.c protocol.c USES base method_settings)
add_layer(measure
  SOURCES budget.c child.c compute_queues.c crew.c estimate.c hangs.c nvidia.c pattern.c plan.c
          published.c ringer.c result.c runner.c statistics.c turn.c ucx_warnings.c winners.c
  USES protocol route tuning)
target_sources(measure PRIVATE latency.c overlap.c tune/assignment.c tune/contest.c tune/gains.c
                               tune/search.c tune/tuner.c)

add_layer(worker
  SOURCES worker/kernel_check.c worker/load.c worker/peering.c worker/serve.c worker/staging.c
          worker/timing.c worker/transfers.c worker/verify.c
  USES protocol gpu placement test_data)

function(add_worker name table library)
  add_program(worker-${name} DIRECTORY ${SDMABENCH_LIBEXEC_DIR} SOURCES worker/main.c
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
