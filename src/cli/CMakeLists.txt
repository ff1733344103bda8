add_layer(options SOURCES commands.c option_table.c option_values.c options.c USES measure)
add_layer(cli_help SOURCES help.c USES options report)
add_layer(spare_libraries SOURCES spare_libraries.c USES base ${CMAKE_DL_LIBS})
add_program(sdmabench DIRECTORY ${SDMABENCH_BIN_DIR}
  SOURCES bench.c check.c check_passes.c compare.c doctor.c engines.c job.c latency.c
          load_machine.c load_tuning.c main.c messages.c net.c overlap.c ping_pong.c progress.c
          report.c study.c sweep.c terminal.c topo.c tracing.c tune.c
  USES cli_help health net_report options report spare_libraries)
