cmake_minimum_required(VERSION 3.25)

# pip knows no presets, and would take the compiler that built Python.
if(SKBUILD)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++)
  if(NOT CMAKE_CXX_COMPILER)
    message(FATAL_ERROR "Clang is missing. On Debian: apt install clang-19")
  endif()
endif()

project(stillframe VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "An inference engine for vision-language models, video first")

option(STILLFRAME_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(STILLFRAME_PYTHON "Build the Python package" OFF)
option(STILLFRAME_CUDA "Build the CUDA plugin if nvcc is on the path" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Headers are most of a file's cost, so a folder's files are compiled eight at a time.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wfloat-conversion)

include(cmake/dependencies.cmake)
include(cmake/embed_files.cmake)
add_subdirectory(cmake/xgrammar)
add_subdirectory(src)
add_subdirectory(plugins)
include(cmake/packaging.cmake)

if(STILLFRAME_PYTHON)
  add_subdirectory(python)
endif()

if(STILLFRAME_TESTS)
  enable_testing()
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
  add_subdirectory(tests)
endif()
