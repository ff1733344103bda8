# Other people's libraries that an installation carries, and their licences.

# Where the package that `library` came from keeps its licence: conda's cache, Debian's copyright
# files, an RPM's licences, or ROCm's documentation.
function(licence_candidates library packages result)
  get_filename_component(prefix ${library}/../.. ABSOLUTE)
  set(patterns "")
  foreach(package IN LISTS packages)
    file(GLOB records ${prefix}/conda-meta/${package}-[0-9]*.json)
    foreach(record IN LISTS records)
      file(READ ${record} text)
      string(JSON folder ERROR_VARIABLE ignored GET "${text}" extracted_package_dir)
      list(APPEND patterns ${folder}/info/licenses/*)
    endforeach()
  endforeach()
  foreach(share ${prefix}/share /usr/share)
    foreach(package IN LISTS packages)
      list(APPEND patterns ${share}/doc/${package}/copyright ${share}/doc/${package}/LICENSE*
           ${share}/licenses/${package}/*)
    endforeach()
  endforeach()
  set(${result} ${patterns} PARENT_SCOPE)
endfunction()

# carry_licence(<name> <the names of its package>...): -D<name>_LICENCE=FILE overrides the search.
# What is not found is added to missing_licences, which stops CPack.
function(carry_licence name)
  set(copy ${PROJECT_BINARY_DIR}/licences/${name}.txt)
  licence_candidates(${${name}_LIBRARY} "${ARGN}" patterns)
  foreach(pattern IN LISTS ${name}_LICENCE patterns)
    file(GLOB found LIST_DIRECTORIES false ${pattern})
    if(found)
      file(WRITE ${copy} "")
      foreach(file IN LISTS found)
        file(READ ${file} text)
        file(APPEND ${copy} "${text}")
      endforeach()
      break()
    endif()
  endforeach()
  if(EXISTS ${copy}) # from an earlier run, if conda's cache has been cleaned since
    install(FILES ${copy} DESTINATION share/doc/sdmabench/licences COMPONENT library)
  else()
    set(missing_licences ${missing_licences} ${name} PARENT_SCOPE)
  endif()
endfunction()

# carry_library(<name> <soname> <destination>)
function(carry_library name soname destination)
  if(${name}_LIBRARY MATCHES "\\.a$")
    return()
  endif()
  file(REAL_PATH ${${name}_LIBRARY} file)
  install(FILES ${file} DESTINATION ${destination} RENAME ${soname} COMPONENT library)
  set_property(GLOBAL APPEND PROPERTY INSTALLED_BINARIES ${file})
endfunction()

# ROCm does not bring Jansson, so it is on every program's run path.
carry_library(jansson libjansson.so.4 lib/sdmabench)
carry_licence(jansson jansson libjansson4)

# ROCr links these, so the node's own must win, and a run path would put ours before the system's.
# src/cli/spare_libraries.c offers them to the workers only where the node has none.
carry_library(drm libdrm.so.2 lib/sdmabench/spare/drm)
carry_library(drm_amdgpu libdrm_amdgpu.so.1 lib/sdmabench/spare/drm)
carry_licence(drm libdrm libdrm2 libdrm2-amdgpu)
carry_library(numa libnuma.so.1 lib/sdmabench/spare/numa)
carry_licence(numa libnuma libnuma1 numactl-libs)

carry_licence(hsakmt rocr-runtime hsakmt hsa-runtime64 rocr libhsakmt-dev) # linked statically
