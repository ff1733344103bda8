# What an installation holds besides the programs and the library, and the packages made of it.
add_program(sdmabench-hardware DIRECTORY ${SDMABENCH_BIN_DIR} SOURCES hardware_launcher.c
            USES spare_libraries)
add_dependencies(sdmabench-hardware hardware-steps)
add_subdirectory(manual)
include(${PROJECT_SOURCE_DIR}/cmake/Carry.cmake)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/sdmabench)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/sdmabench OPTIONAL)
install(FILES NOTICE DESTINATION share/doc/sdmabench/licences)
# Scripts need it where documentation is left out, as in many container images.
install(FILES ${PROJECT_SOURCE_DIR}/docs/schema-1.json DESTINATION share/sdmabench)

# An installation falls back on the HIP and UCX that it was built with. A package does not, since
# those paths mean nothing on another machine.
function(note_folder name library)
  get_filename_component(folder ${library} DIRECTORY)
  set(note ${CMAKE_CURRENT_BINARY_DIR}/spare-${name}-folder)
  file(WRITE ${note} "${folder}\n")
  install(CODE "if(NOT DEFINED ENV{SDMABENCH_PACKAGING})
    file(INSTALL [[${note}]] DESTINATION \"\${CMAKE_INSTALL_PREFIX}/libexec/sdmabench\")
  endif()")
endfunction()
if(HIP_LIBRARY)
  note_folder(hip ${HIP_LIBRARY})
endif()
if(TARGET dep::ucp)
  note_folder(ucx ${ucp_LIBRARY})
endif()

# The manual links to the examples and the headers as they lie in the checkout.
set(links ${CMAKE_CURRENT_BINARY_DIR}/links)
file(MAKE_DIRECTORY ${links}/include)
file(CREATE_LINK ../../sdmabench/examples ${links}/examples SYMBOLIC)
file(CREATE_LINK ../../../../include/sdmabench ${links}/include/sdmabench SYMBOLIC)
install(DIRECTORY ${links}/ DESTINATION share/doc/sdmabench)

get_property(binaries GLOBAL PROPERTY INSTALLED_BINARIES)
list(APPEND binaries $<TARGET_FILE:library_shared> $<TARGET_FILE:kfdsim_driver>)
set(glibc_file ${CMAKE_CURRENT_BINARY_DIR}/oldest-glibc)
set(glibc_script ${PROJECT_SOURCE_DIR}/cmake/OldestGlibc.cmake)
add_custom_command(OUTPUT ${glibc_file} DEPENDS ${binaries} ${glibc_script} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} "-DBINARIES=${binaries}"
          -DOUTPUT=${glibc_file} -P ${glibc_script})
install(FILES ${glibc_file} DESTINATION share/doc/sdmabench)

add_custom_target(installation ALL DEPENDS ${glibc_file}) # all that is installed, without the tests
add_dependencies(installation programs library_shared library_static manual)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT unspecified CACHE STRING "The .deb's Maintainer: Name <address>")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Picks SDMA engines from KFD's topology, submits copies to them directly, and\n"
    "compares them with runtime, kernel and UCX copies. Uses the node's HIP and UCX.")
string(JOIN "" CPACK_DEBIAN_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdrm-amdgpu1 | libdrm-amdgpu-amdgpu1, libnuma1")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/AfterBuild.cmake)
set(CPACK_SDMABENCH_GLIBC_FILE ${glibc_file})
set(CPACK_SDMABENCH_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_SDMABENCH_MISSING_LICENCES ${missing_licences})
include(CPack)
