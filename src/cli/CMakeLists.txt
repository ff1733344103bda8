add_layer(cli SOURCES help.c option_table.c option_values.c options.c USES commands)
add_layer(spare_libraries SOURCES spare_libraries.c USES base ${CMAKE_DL_LIBS})
add_program(sdmabench DIRECTORY ${SDMABENCH_BIN_DIR} SOURCES main.c USES cli spare_libraries)
