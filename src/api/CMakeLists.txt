# libsdmabench. Both forms are made from one object that holds our layers and libhsakmt, with every
# symbol but the public ones made local. Neither can then clash with a program's own names, or with
# its own libhsakmt.
add_layer(api SOURCES await_guard.c buffer.c completion.c connection.c holds.c operations.c queue.c
          route.c status.c topology.c tuning.c USES sdma tuning)

set(layers sdma sdma_packets tuning route topology placement data_pattern base)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
set(object ${CMAKE_CURRENT_BINARY_DIR}/sdmabench.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${CMAKE_LINKER} -r -o whole.o --whole-archive $<TARGET_FILE:api> --no-whole-archive
          --start-group ${archives} ${hsakmt_LIBRARY} --end-group
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=sdmabench_* whole.o ${object}
  DEPENDS api ${layers} ${hsakmt_LIBRARY} VERBATIM)
add_custom_target(library_object DEPENDS ${object})

set(system_libraries m pthread rt dl)
set(found_libraries dep::drm_amdgpu dep::drm dep::numa dep::jansson)

# A user's program links against the copies that cmake/Carry.cmake installs, so it needs no -dev
# packages. When it runs, only Jansson is ours; libdrm and libnuma must be the node's.
set(private_libraries -l:libdrm_amdgpu.so.1 -l:libdrm.so.2 -l:libnuma.so.1 -l:libjansson.so.4)
if(jansson_LIBRARY MATCHES "\\.a$") # then none is carried
  list(TRANSFORM private_libraries REPLACE ".*jansson.*" -ljansson)
endif()
function(installed_link_options libdir shared static)
  set(spare ${libdir}/sdmabench/spare)
  set(${shared} -Wl,-rpath-link,${spare}/drm:${spare}/numa PARENT_SCOPE)
  set(${static} -L${spare}/drm -L${spare}/numa -L${libdir}/sdmabench -Wl,-rpath,${libdir}/sdmabench
      PARENT_SCOPE)
endfunction()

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

installed_link_options($<INSTALL_PREFIX>/lib shared_options static_options)
target_link_options(library_shared INTERFACE "$<INSTALL_INTERFACE:${shared_options}>")
target_link_options(library_static INTERFACE "$<INSTALL_INTERFACE:${static_options}>")

installed_link_options([[${libdir}]] shared_options static_options)
list(TRANSFORM system_libraries PREPEND -l)
string(JOIN " " private_flags ${static_options} ${private_libraries} ${system_libraries})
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
