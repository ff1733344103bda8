add_layer(base SOURCES clock.c error.c file.c stop.c suggestion.c text.c units.c USES m)
target_compile_definitions(base PUBLIC SDMABENCH_VERSION="${PROJECT_VERSION}")

add_layer(test_data SOURCES test_data.c USES base Threads::Threads)
target_compile_options(test_data PRIVATE -O3) # its loops must be vectorised in every build type

add_layer(placement SOURCES placement.c USES dep::numa)
