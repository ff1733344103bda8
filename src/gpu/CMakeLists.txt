include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

set(kernel_dir ${PROJECT_BINARY_DIR}/kernels)
set(targets gfx90a gfx942 gfx950 gfx1100 gfx1151 gfx1201 ptx)
keep_buildable_targets(targets ${kernel_dir})
embed_kernels(${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.c ${kernel_dir} ${targets})
add_layer(gpu SOURCES cuda.c gpu.c hip.c launch.c library.c ${kernel_dir}/images.c
          USES base placement ${CMAKE_DL_LIBS})

# The kernels that submit SDMA copies are images of their own: only two targets can run them.
list(FILTER targets INCLUDE REGEX "^gfx(942|950)$")
embed_kernels(${CMAKE_CURRENT_SOURCE_DIR}/kernels/submit.c ${kernel_dir}/submit ${targets})
set_source_files_properties(${kernel_dir}/submit/images.c PROPERTIES
                            COMPILE_DEFINITIONS KERNEL_IMAGES=SUBMIT_IMAGES)
add_layer(gpu_submit SOURCES ${kernel_dir}/submit/images.c USES gpu)
target_include_directories(gpu_submit PUBLIC ${PROJECT_SOURCE_DIR}/include)

# A build tree falls back on the HIP that it was configured with. This file is never installed.
file(REMOVE ${SDMABENCH_LIBEXEC_DIR}/hip-folder)
if(HIP_LIBRARY)
  get_filename_component(hip_dir ${HIP_LIBRARY} DIRECTORY)
  file(WRITE ${SDMABENCH_LIBEXEC_DIR}/hip-folder ${hip_dir})
endif()
