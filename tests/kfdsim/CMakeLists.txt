# add_client(<name> [SOURCES ...] [USES ...]): a program that these tests run under kfdsim.
function(add_client name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${name}.c client.c ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE base ${ARG_USES})
  sanitize(${name})
endfunction()

add_client(kmt_client SOURCES kmt.c USES dep::hsakmt)
