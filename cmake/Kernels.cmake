# Builds freestanding C for GPUs, and embeds it.

find_program(KERNEL_CLANG NAMES clang PATH_SUFFIXES llvm/bin DOC "The clang that builds the kernels")

function(kernel_flags target result)
  if(target STREQUAL "ptx")
    # An old PTX version, which every supported driver can compile for its own GPU.
    set(flags --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63 -S)
  else()
    # Code object version 5 is the newest that every ROCm 6 loads.
    set(flags --target=amdgcn-amd-amdhsa -mcpu=${target} -mcode-object-version=5)
  endif()
  # Without optimisation the kernels would need scratch memory, whatever the build type.
  set(${result} ${flags} -std=c11 -O2 -ffreestanding -nogpulib -I${PROJECT_SOURCE_DIR}/src
      -I${PROJECT_SOURCE_DIR}/include PARENT_SCOPE)
endfunction()

# keep_buildable_targets(<list variable> <scratch folder>): names those that it takes out.
function(keep_buildable_targets targets_variable folder)
  file(WRITE ${folder}/probe.c "#include \"gpu/kernels/target.h\"\nKERNEL probe(void) {}\n")
  set(kept "")
  set(missing "")
  foreach(target IN LISTS ${targets_variable})
    kernel_flags(${target} flags)
    execute_process(COMMAND ${KERNEL_CLANG} ${flags} probe.c -o probe.bin
                    WORKING_DIRECTORY ${folder} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      list(APPEND missing ${target})
    else()
      list(APPEND kept ${target})
    endif()
  endforeach()
  if(missing)
    list(JOIN missing ", " names)
    message(STATUS "Kernels for ${names} are left out: ${KERNEL_CLANG} with lld can't build them")
  endif()
  set(${targets_variable} ${kept} PARENT_SCOPE)
endfunction()

# embed_kernels(<source> <folder> <target>...): makes <folder>/<target>.bin for each, and
# <folder>/images.c, which holds them all.
function(embed_kernels source folder)
  file(MAKE_DIRECTORY ${folder})
  set(images "")
  foreach(target IN LISTS ARGN)
    kernel_flags(${target} flags)
    list(APPEND images ${folder}/${target}.bin)
    add_custom_command(OUTPUT ${folder}/${target}.bin
      COMMAND ${KERNEL_CLANG} ${flags} -Wall -Wextra -Wconversion
              $<$<BOOL:${SDMABENCH_WERROR}>:-Werror> -MD -MF ${folder}/${target}.d ${source}
              -o ${folder}/${target}.bin
      DEPENDS ${source} DEPFILE ${folder}/${target}.d COMMAND_EXPAND_LISTS)
  endforeach()
  list(JOIN ARGN "," names)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${folder}/images.c DEPENDS ${images} ${script}
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${folder} -DTARGETS=${names} -DOUTPUT=${folder}/images.c
            -P ${script})
endfunction()
