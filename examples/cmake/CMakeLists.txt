# cmake -B build && cmake --build build && build/convolve
cmake_minimum_required(VERSION 4.4)
project(convolve C)
find_package(autotune 0.1 REQUIRED)

autotune_add_kernels(kernels --workloads ../workloads.txt)
add_executable(convolve ../convolve.c)
target_link_libraries(convolve kernels)

add_executable(lookup ../api/lookup.c)
target_link_libraries(lookup autotune::autotune)
