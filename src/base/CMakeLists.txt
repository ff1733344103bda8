add_layer(base SOURCES clock.c descriptors.c error.c file.c memory.c stop.c suggestion.c
                       text.c units.c USES m)
target_compile_definitions(base PUBLIC SDMABENCH_VERSION="${PROJECT_VERSION}")
add_library(program_start OBJECT program_start.c)
target_include_directories(program_start PRIVATE ..)
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_sources(base INTERFACE $<${is_program}:$<TARGET_OBJECTS:program_start>>)

add_layer(data_pattern SOURCES data_pattern.c USES base Threads::Threads)
target_compile_options(data_pattern PRIVATE -O3) # its loops must be vectorised in every build type

add_layer(placement SOURCES placement.c USES dep::numa)
