# libsdmabench. Both forms are made from one object that holds our layers and libhsakmt, with every
# symbol but the public ones made local. Neither can then clash with a program's own names, or with
# its own libhsakmt.
add_layer(api SOURCES buffer.c connection.c holds.c queue.c route.c status.c topology.c tuning.c
          USES sdma tuning)

set(layers sdma sdma_packets tuning route topology placement test_data base)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
set(object ${CMAKE_CURRENT_BINARY_DIR}/sdmabench.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${CMAKE_LINKER} -r -o whole.o --whole-archive $<TARGET_FILE:api> --no-whole-archive
          --start-group ${archives} ${hsakmt_LIBRARY} --end-group
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=sdmabench_* whole.o ${object}
  DEPENDS api ${layers} ${hsakmt_LIBRARY} VERBATIM)
add_custom_target(library_object DEPENDS ${object})

set(system_libraries m pthread rt dl)
set(private_libraries drm_amdgpu drm numa jansson)
list(TRANSFORM private_libraries PREPEND dep:: OUTPUT_VARIABLE found_libraries)

add_library(library_shared SHARED ${object})
add_library(library_static STATIC ${object})
foreach(target library_shared library_static)
  add_dependencies(${target} library_object)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:include>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sdmabench LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(library_shared PRIVATE ${found_libraries} ${system_libraries})
# The connection to the driver lasts as long as the process, so the code must too.
target_link_options(library_shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(library_shared PROPERTIES EXPORT_NAME sdmabench SOVERSION 1
  VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} LINK_DEPENDS ${exports}
  INSTALL_RPATH "$ORIGIN/sdmabench")

target_link_libraries(library_static INTERFACE "$<BUILD_INTERFACE:${found_libraries}>"
                      "$<INSTALL_INTERFACE:${private_libraries}>" ${system_libraries})
set_target_properties(library_static PROPERTIES EXPORT_NAME sdmabench_static)

list(JOIN private_libraries " -l" private_flags)
list(JOIN system_libraries " -l" system_flags)
set(private_flags "-l${private_flags} -l${system_flags}")
configure_file(sdmabench.pc.in sdmabench.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(sdmabench-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS library_shared library_static EXPORT sdmabench DESTINATION lib COMPONENT library)
install(EXPORT sdmabench NAMESPACE sdmabench:: FILE sdmabench-config.cmake
        DESTINATION lib/cmake/sdmabench COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sdmabench-config-version.cmake
        DESTINATION lib/cmake/sdmabench COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sdmabench.pc DESTINATION lib/pkgconfig COMPONENT library)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sdmabench DESTINATION include COMPONENT library)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/sdmabench
        USE_SOURCE_PERMISSIONS COMPONENT library)
