set(SDMABENCH_CAPTURES ${PROJECT_SOURCE_DIR}/../shared/topologies CACHE PATH
    "A folder of captured KFD topologies; the tests that read them skip without it")

add_library(test_support STATIC support/bench.c support/support.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC base dep::cmocka dep::jansson)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
                           BUILD_DIR="${PROJECT_BINARY_DIR}" CAPTURES_DIR="${SDMABENCH_CAPTURES}")
sanitize(test_support)

add_subdirectory(base)
add_subdirectory(kfdsim)
add_subdirectory(topology)
add_subdirectory(route)
add_subdirectory(doctor)
add_subdirectory(package)
add_subdirectory(docs)
add_subdirectory(fuzz)
add_subdirectory(api)
add_subdirectory(health)
add_subdirectory(sdma)
add_subdirectory(gpu)
add_subdirectory(measure)
add_subdirectory(bench)
add_subdirectory(tuning)
add_subdirectory(net)
add_subdirectory(report)

add_test_run(pinned ${CMAKE_CURRENT_SOURCE_DIR}/pinned/run)
