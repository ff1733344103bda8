# The kernels that submit SDMA copies, as images of their own: only two targets can run them.
set(submit_source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/submit.c)
set(submit_dir ${kernel_dir}/submit)
file(MAKE_DIRECTORY ${submit_dir})
set(submit_targets ${built_targets})
list(FILTER submit_targets INCLUDE REGEX "^gfx(942|950)$")
set(submit_images "")
foreach(target IN LISTS submit_targets)
  list(APPEND submit_images ${submit_dir}/${target}.bin)
  add_custom_command(OUTPUT ${submit_dir}/${target}.bin
    COMMAND ${KERNEL_CLANG} --target=amdgcn-amd-amdhsa -mcpu=${target} -mcode-object-version=5
            ${common_flags} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${submit_dir}/${target}.d
            ${submit_source} -o ${submit_dir}/${target}.bin
    DEPENDS ${submit_source} DEPFILE ${submit_dir}/${target}.d COMMAND_EXPAND_LISTS)
endforeach()

list(JOIN submit_targets "," submit_names)
add_custom_command(OUTPUT ${submit_dir}/images.c
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${submit_dir} -DTARGETS=${submit_names}
          -DOUTPUT=${submit_dir}/images.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${submit_images} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
set_source_files_properties(${submit_dir}/images.c PROPERTIES
                            COMPILE_DEFINITIONS KERNEL_IMAGES=SUBMIT_IMAGES)

add_layer(gpu_submit SOURCES submit.c ${submit_dir}/images.c USES gpu)
target_include_directories(gpu_submit PUBLIC ${PROJECT_SOURCE_DIR}/include)
