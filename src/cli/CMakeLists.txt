add_layer(options SOURCES commands.c option_table.c option_values.c options.c USES measure)
add_layer(cli_help SOURCES help.c USES options report)
add_program(sdmabench DIRECTORY ${SDMABENCH_BIN_DIR}
  SOURCES bench.c doctor.c job.c load_machine.c load_tuning.c main.c messages.c progress.c sweep.c topo.c
  USES cli_help options report ${CMAKE_DL_LIBS})
target_sources(sdmabench PRIVATE spare_libraries.c)
target_sources(sdmabench PRIVATE engines.c latency.c overlap.c study.c tune.c)
target_sources(sdmabench PRIVATE check.c check_passes.c compare.c)
target_link_libraries(sdmabench PRIVATE health)
target_sources(sdmabench PRIVATE net.c)
target_link_libraries(sdmabench PRIVATE net_report)
target_sources(sdmabench PRIVATE ping_pong.c)
target_sources(sdmabench PRIVATE report.c tracing.c)
