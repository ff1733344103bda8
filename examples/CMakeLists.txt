# Against an installed library: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
# The .hip files need HIP, as in: hipcc put_signal.hip $(pkg-config --cflags --libs sdmabench)
cmake_minimum_required(VERSION 3.22)
project(sdmabench_examples LANGUAGES C)
find_package(sdmabench 0.1 REQUIRED)

add_executable(copy copy.c)
target_link_libraries(copy PRIVATE sdmabench::sdmabench)

add_executable(copy_static copy.c)
target_link_libraries(copy_static PRIVATE sdmabench::sdmabench_static)
