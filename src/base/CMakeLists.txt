add_layer(base SOURCES clock.c error.c file.c text.c units.c USES m)
target_compile_definitions(base PUBLIC SDMABENCH_VERSION="${PROJECT_VERSION}")
