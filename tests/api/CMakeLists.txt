add_cmocka_test(api_installed)
add_dependencies(test_api_installed library_shared library_static kfdsim)
set(has_hip "$<AND:$<BOOL:${HIP_LIBRARY}>,$<BOOL:${KERNEL_CLANG}>>")
target_compile_definitions(test_api_installed PRIVATE CMAKE="${CMAKE_COMMAND}"
  GENERATOR="${CMAKE_GENERATOR}" MAKER="${CMAKE_MAKE_PROGRAM}" C_COMPILER="${CMAKE_C_COMPILER}"
  KERNEL_CLANG="${KERNEL_CLANG}" HIP_LIBRARY="$<${has_hip}:${HIP_LIBRARY}>"
  SANITIZER_FLAGS="$<$<BOOL:${SDMABENCH_SANITIZE}>:-fsanitize=address$<COMMA>undefined>")

# The test above compiles these against the installed headers. Here they are only shown to the linter.
add_library(abi OBJECT EXCLUDE_FROM_ALL abi_1.c abi_2.c)
target_link_libraries(abi PRIVATE library_shared)
add_library(copy_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/copy.c)
target_link_libraries(copy_example PRIVATE library_shared)

add_executable(rules_client rules_client.c)
target_include_directories(rules_client SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/tools/kfdsim/compat
                           ${drm_INCLUDE_DIR} ${drm_INCLUDE_DIR}/..)
target_link_libraries(rules_client PRIVATE library_shared ${CMAKE_DL_LIBS})
sanitize(rules_client)
add_cmocka_test(api_rules)
add_dependencies(test_api_rules rules_client kfdsim)
target_compile_definitions(test_api_rules PRIVATE CLIENT="$<TARGET_FILE:rules_client>"
                           HIP_LIBRARY="$<${has_hip}:${HIP_LIBRARY}>")

# add_api_test(<name> <kfdsim option>...): a user of the shared library, run on the simulator.
function(add_api_test name)
  add_cmocka_test(${name} SOURCES api.c USES library_shared data_pattern
                  LAUNCHER ${SDMABENCH_BIN_DIR}/kfdsim ${ARGN} --)
  add_dependencies(test_${name} kfdsim)
endfunction()

add_api_test(api_routes --machine mi308x)
add_api_test(api_queues --gpus 3 --fault hang:gpu=2,peer=1)
add_api_test(api_operations --gpus 2)

if(HIP_LIBRARY AND KERNEL_CLANG)
  add_api_test(api_memory --gpus 3)
  target_link_libraries(test_api_memory PRIVATE ${HIP_LIBRARY})
  # The other way in which ROCr registers host memory, and the other in which it shares memory.
  add_test_run(api_memory_other_ways env HSA_USE_SVM=0 HSA_ENABLE_IPC_MODE_LEGACY=0
               ${SDMABENCH_BIN_DIR}/kfdsim --gpus 3 -- $<TARGET_FILE:test_api_memory>)

  add_api_test(api_hip --gpus 2)
  target_link_libraries(test_api_hip PRIVATE ${HIP_LIBRARY})

  set(producers ${CMAKE_CURRENT_BINARY_DIR}/producers.co)
  # Not a DEPFILE: each configure makes Makefiles forget it until this command has had its turn,
  # and no object file needs the output later. So a changed header would leave the kernel stale.
  file(GLOB kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/sdmabench/*.h
       ${PROJECT_SOURCE_DIR}/src/gpu/kernels/*.h)
  add_custom_command(OUTPUT ${producers}
    COMMAND ${KERNEL_CLANG} --target=amdgcn-amd-amdhsa -mcpu=gfx942 -mcode-object-version=5 -O2
            -ffreestanding -nogpulib -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/tests
            -I${PROJECT_SOURCE_DIR}/include
            -x c ${CMAKE_CURRENT_SOURCE_DIR}/producers.gpu -o ${producers}
    DEPENDS producers.gpu producers.h ${kernel_headers})
  # Opening the queue takes six copy packets: four of proof, and two that clear its memory.
  set(log ${CMAKE_CURRENT_BINARY_DIR}/device.log)
  add_api_test(api_device --gpus 2 --fault hang:gpu=1,engine=0,peer=host,after=6 --log ${log} --log-packets)
  target_sources(test_api_device PRIVATE ${producers})
  target_link_libraries(test_api_device PRIVATE ${HIP_LIBRARY})
  target_compile_definitions(test_api_device PRIVATE PRODUCERS="${producers}" SIMULATOR_LOG="${log}"
                             KERNEL_CLANG="${KERNEL_CLANG}")
  add_dependencies(test_api_device gpu_submit)

  # HIP and ROCr keep memory until exit.
  set_property(TEST api_hip api_device api_memory api_memory_other_ways APPEND PROPERTY
               ENVIRONMENT_MODIFICATION ASAN_OPTIONS=set:detect_leaks=0)

  add_cmocka_test(sdma_gpu)
else()
  add_skipped_tests("this build has no HIP, or no clang for its kernels" api_hip api_device
                    api_memory api_memory_other_ways sdma_gpu)
endif()
