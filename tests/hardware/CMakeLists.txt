add_layer(hardware_steps SOURCES agreement.c probes.c steps.c USES commands sdma)
# packaging/hardware_launcher.c starts this as sdmabench-hardware.
add_program(hardware-steps DIRECTORY ${SDMABENCH_LIBEXEC_DIR} SOURCES main.c prepare.c
            USES hardware_steps)

# The tests' resource groups depend on the GPUs at hand, so they are listed when CTest starts.
set(folder ${PROJECT_BINARY_DIR}/hardware)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/list_tests.cmake "
execute_process(COMMAND [[${SDMABENCH_BIN_DIR}/sdmabench-hardware]] prepare [[${folder}]]
                OUTPUT_QUIET)
include([[${folder}/CTestTestfile.cmake]] OPTIONAL)
")
set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_BINARY_DIR}/list_tests.cmake)
