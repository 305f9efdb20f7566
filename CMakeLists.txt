cmake_minimum_required(VERSION 3.25)
project(stillframe VERSION 0.1.0 LANGUAGES CXX)

option(STILLFRAME_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(STILLFRAME_CUDA "Build the CUDA plugin if nvcc is on the path" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wfloat-conversion)

include(cmake/dependencies.cmake)
include(cmake/embed_files.cmake)
add_subdirectory(src)
add_subdirectory(plugins)

install(TARGETS stillframe COMPONENT program)
install(FILES include/stillframe/plugin.h DESTINATION include/stillframe COMPONENT plugin-header)

if(STILLFRAME_TESTS)
  enable_testing()
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
  add_subdirectory(tests)
endif()
