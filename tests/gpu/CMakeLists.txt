get_filename_component(clang_dir ${KERNEL_CLANG} DIRECTORY)
# Not cached, since the clang that it belongs to can move between two configures.
find_program(objdump llvm-objdump HINTS ${clang_dir} NO_CACHE)
add_cmocka_test(kernel_code)
target_compile_definitions(test_kernel_code PRIVATE OBJDUMP="${objdump}")
add_cmocka_test(kernel_copies)
