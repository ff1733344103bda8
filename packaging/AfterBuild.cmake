# CPack reads this when it runs, by which time the binaries exist.
foreach(name IN LISTS CPACK_SDMABENCH_MISSING_LICENCES)
  message(FATAL_ERROR "The package carries ${name}, whose licence was not found on this machine. "
                      "Configure with -D${name}_LICENCE=FILE.")
endforeach()
if(NOT EXISTS ${CPACK_SDMABENCH_GLIBC_FILE})
  message(FATAL_ERROR "Build the target 'installation' first.")
endif()

set(ENV{SDMABENCH_PACKAGING} 1) # see note_folder() in CMakeLists.txt

# With Makefiles, CPack would first build everything, the tests too. It never runs Ninja.
set(CPACK_CMAKE_GENERATOR Ninja)

file(STRINGS ${CPACK_SDMABENCH_GLIBC_FILE} glibc)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc})")
set(CPACK_PACKAGE_FILE_NAME
    sdmabench-${CPACK_PACKAGE_VERSION}-linux-${CPACK_SDMABENCH_PROCESSOR}-glibc${glibc})
