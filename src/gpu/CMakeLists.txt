find_program(KERNEL_CLANG NAMES clang PATH_SUFFIXES llvm/bin DOC "The clang that builds the kernels")

set(kernel_source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.c)
set(kernel_dir ${PROJECT_BINARY_DIR}/kernels)
file(MAKE_DIRECTORY ${kernel_dir})
file(WRITE ${kernel_dir}/probe.c "#include \"gpu/kernels/target.h\"\nKERNEL probe(void) {}\n")

# Without optimisation the kernels would need scratch memory, whatever the build type.
set(common_flags -std=c11 -O2 -ffreestanding -nogpulib -I${PROJECT_SOURCE_DIR}/src -Wall -Wextra
    -Wconversion $<$<BOOL:${SDMABENCH_WERROR}>:-Werror>)
set(built_targets "")
set(missing_targets "")
set(images "")
foreach(target gfx90a gfx942 gfx950 gfx1100 gfx1151 gfx1201 ptx)
  if(target STREQUAL "ptx")
    # An old PTX version, which every supported driver can compile for its own GPU.
    set(flags --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63 -S)
  else()
    # Code object version 5 is the newest that every ROCm 6 loads.
    set(flags --target=amdgcn-amd-amdhsa -mcpu=${target} -mcode-object-version=5)
  endif()
  execute_process(COMMAND ${KERNEL_CLANG} ${flags} -ffreestanding -nogpulib
                          -I${PROJECT_SOURCE_DIR}/src probe.c -o probe.bin
                  WORKING_DIRECTORY ${kernel_dir} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    list(APPEND missing_targets ${target})
    continue()
  endif()
  list(APPEND built_targets ${target})
  list(APPEND images ${kernel_dir}/${target}.bin)
  add_custom_command(OUTPUT ${kernel_dir}/${target}.bin
    COMMAND ${KERNEL_CLANG} ${flags} ${common_flags} -MD -MF ${kernel_dir}/${target}.d
            ${kernel_source} -o ${kernel_dir}/${target}.bin
    DEPENDS ${kernel_source} DEPFILE ${kernel_dir}/${target}.d COMMAND_EXPAND_LISTS)
endforeach()
if(missing_targets)
  list(JOIN missing_targets ", " names)
  message(STATUS "Kernels for ${names} are left out: ${KERNEL_CLANG} with lld can't build them")
endif()

list(JOIN built_targets "," built_names)
add_custom_command(OUTPUT ${kernel_dir}/images.c
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${kernel_dir} -DTARGETS=${built_names}
          -DOUTPUT=${kernel_dir}/images.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${images} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

add_layer(gpu SOURCES cuda.c gpu.c hip.c launch.c library.c ${kernel_dir}/images.c
          USES base placement ${CMAKE_DL_LIBS})
# A build tree falls back on the HIP that it was configured with. This file is never installed.
file(REMOVE ${SDMABENCH_LIBEXEC_DIR}/hip-folder)
if(HIP_LIBRARY)
  get_filename_component(hip_dir ${HIP_LIBRARY} DIRECTORY)
  file(WRITE ${SDMABENCH_LIBEXEC_DIR}/hip-folder ${hip_dir}/)
endif()
include(submit.cmake)
