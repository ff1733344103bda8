# Benchmarks of sdmabench's own overheads. They are built but not installed, and are not tests.
function(add_speed_program name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE commands ${ARGN})
  sanitize(${name})
endfunction()

add_speed_program(bare_loops gpu)
add_speed_program(data_rate data_pattern)
if(TARGET dep::rocr AND HIP_LIBRARY)
  add_speed_program(submit_cost library_shared dep::rocr ${HIP_LIBRARY})
endif()
