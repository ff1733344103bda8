add_layer(method_settings SOURCES method.c methods.c settings.c USES base)
add_layer(method_stream SOURCES kernel.c runtime.c stream.c USES method_settings gpu)

# add_method(<name> [SOURCES ...] USES ...): the worker program of a row of table.def.
function(add_method name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_program(worker-${name} DIRECTORY ${SDMABENCH_LIBEXEC_DIR}
              SOURCES ../worker/main.c ${ARG_SOURCES} USES worker ${ARG_USES})
  string(MAKE_C_IDENTIFIER ${name} id)
  string(TOUPPER ${id} id)
  target_compile_definitions(worker-${name} PRIVATE WORKER_METHOD=${id}_METHOD)
endfunction()

add_method(sdma SOURCES sdma.c USES sdma)
add_method(runtime USES method_stream)
add_method(kernel USES method_stream)
add_method(cpu SOURCES cpu.c USES method_stream Threads::Threads)
add_method(sdma-gpu SOURCES sdma_gpu.c USES method_stream gpu_submit sdma)
add_method(rocr SOURCES rocr.c USES method_stream topology dep::rocr_headers)
if(TARGET dep::ucp AND TARGET dep::ucs)
  add_layer(ucx_calls SOURCES ucx_calls.c USES base dep::ucp dep::ucs)
  add_layer(method_ucx SOURCES ucx.c ucx_lane.c ucx_peers.c USES method_stream ucx_calls)
  add_method(ucx USES method_ucx)
endif()
