# The man pages and bash completion, written from the option tables into the installed layout.
add_executable(write_manual completion.c main.c man.c)
target_link_libraries(write_manual PRIVATE cli kfdsim_launcher)
sanitize(write_manual)

set(share ${PROJECT_BINARY_DIR}/share)
set(folders ${share}/man/man1 ${share}/bash-completion/completions)
add_custom_command(OUTPUT ${share}/man/man1/sdmabench.1 DEPENDS write_manual VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${folders}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folders}
  COMMAND write_manual ${folders})
add_custom_target(manual DEPENDS ${share}/man/man1/sdmabench.1)
install(DIRECTORY ${share}/man ${share}/bash-completion DESTINATION share)
