# Builds cuda.so, within Stillframe's build or alone:
#   cmake -S plugins/cuda -B build-cuda -DSTILLFRAME_INCLUDE_DIR=include
cmake_minimum_required(VERSION 3.25)

# Machine code for 8.x and 9.0, and PTX that the driver compiles for later cards. The list is not a
# choice: from 9.0 on, kernels overlap, and PTX for 8.0 would not wait for the kernel before it.
set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
project(stillframe_cuda LANGUAGES CXX CUDA)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(CUDAToolkit 12 REQUIRED)
find_package(Threads REQUIRED)
find_path(STILLFRAME_INCLUDE_DIR stillframe/plugin.h HINTS ${PROJECT_SOURCE_DIR}/../../include
  REQUIRED)

# A parent's warning flags are meant for its C++ compiler, and nvcc does not take them.
get_directory_property(inherited_options COMPILE_OPTIONS)
list(TRANSFORM inherited_options REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:\\0>")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${inherited_options}")
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})

file(GLOB sources CONFIGURE_DEPENDS *.cpp kernels/*.cu)
add_library(stillframe_cuda MODULE ${sources})
target_include_directories(stillframe_cuda PRIVATE . hardware ${STILLFRAME_INCLUDE_DIR})
target_compile_options(stillframe_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xptxas=-warn-spills,-warn-lmem-usage>")

# The static runtime looks for the driver only when it is called, so the plugin loads without one.
target_link_libraries(stillframe_cuda PRIVATE CUDA::cudart_static CUDA::cublasLt Threads::Threads)
target_link_options(stillframe_cuda PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map LINKER:--no-undefined)

set_target_properties(stillframe_cuda PROPERTIES
  OUTPUT_NAME cuda
  PREFIX ""
  CXX_STANDARD 20
  CUDA_STANDARD 17  # CMake 3.25.1 knows no later one for nvcc.
  CUDA_RUNTIME_LIBRARY None
  LINKER_LANGUAGE CXX
  INSTALL_RPATH_USE_LINK_PATH ON
  # tests/cuda builds these sources for the warnings and for clang-tidy, which cannot read nvcc's
  # commands. Here a warning from another toolkit should not stop a user's build.
  COMPILE_WARNING_AS_ERROR OFF
  EXPORT_COMPILE_COMMANDS OFF
  UNITY_BUILD OFF)
