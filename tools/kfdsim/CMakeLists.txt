set(shared_sources shared/account.c shared/health.c shared/state.c shared/tree.c)
include_directories(. ${PROJECT_SOURCE_DIR}/src)
include_directories(SYSTEM compat ${drm_INCLUDE_DIR} ${drm_INCLUDE_DIR}/..)

add_layer(kfdsim_launcher USES base dep::jansson Threads::Threads
  SOURCES ${shared_sources} launcher/capture.c launcher/faults.c launcher/host.c
          launcher/machines.c launcher/model.c launcher/supervise.c launcher/topology.c
          launcher/usage.c)
target_include_directories(kfdsim_launcher INTERFACE .)
add_program(kfdsim DIRECTORY ${SDMABENCH_BIN_DIR} SOURCES launcher/main.c USES kfdsim_launcher)

# The library is loaded into shells too, which have no ASan runtime, so it takes the base layer's
# sources and not the sanitized library.
set(base ${PROJECT_SOURCE_DIR}/src/base)
add_library(kfdsim_driver MODULE ${shared_sources}
  ${base}/clock.c ${base}/descriptors.c ${base}/error.c ${base}/file.c ${base}/text.c
  driver/drm.c driver/events.c driver/gem.c driver/intercept_devices.c driver/intercept_files.c
  driver/ioctls.c driver/memory.c driver/process.c driver/queues.c driver/sharing.c driver/svm.c
  device/aql.c device/device.c device/doorbells.c device/faults.c device/queue.c device/sdma.c
  device/sdma_copy.c
  shader/access.c shader/dispatch.c shader/names.c shader/scalar.c shader/vector.c
  shader/vector_operations.c)
# The loops over lanes must be vectorised, and must round as the instructions say.
set_source_files_properties(shader/access.c shader/vector.c shader/vector_operations.c PROPERTIES
                            COMPILE_OPTIONS "-O3;-ffp-contract=off")
target_link_libraries(kfdsim_driver PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
# Fortified headers define the very functions that this library replaces.
target_compile_options(kfdsim_driver PRIVATE -U_FORTIFY_SOURCE)
set_target_properties(kfdsim_driver PROPERTIES OUTPUT_NAME kfdsim
                      LIBRARY_OUTPUT_DIRECTORY ${SDMABENCH_LIBEXEC_DIR})
if(SDMABENCH_SANITIZE)
  # Trapping needs no runtime, whose own would clash with the one in an ASan program.
  target_compile_options(kfdsim_driver PRIVATE -fsanitize=undefined
                         -fsanitize-undefined-trap-on-error)
endif()
install(TARGETS kfdsim_driver DESTINATION libexec/sdmabench)
add_dependencies(kfdsim kfdsim_driver)
