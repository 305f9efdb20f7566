# Builds a plugin for each back end of an installed ggml. `make plugins` runs this:
#   cmake -S plugins/ggml -B build-ggml -DCMAKE_PREFIX_PATH=WHERE_GGML_IS
cmake_minimum_required(VERSION 3.25)
project(stillframe_ggml LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(ggml CONFIG REQUIRED)
if(GGML_VERSION VERSION_LESS 0.12 OR GGML_BACKEND_DL OR NOT GGML_SHARED_LIB)
  message(FATAL_ERROR
    "This needs ggml 0.12 or later, built with BUILD_SHARED_LIBS and without GGML_BACKEND_DL.")
endif()
find_path(STILLFRAME_INCLUDE_DIR stillframe/plugin.h HINTS ${PROJECT_SOURCE_DIR}/../../include
  REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX back_end.cpp)
add_library(operations OBJECT ${sources})
target_include_directories(operations PUBLIC . ${STILLFRAME_INCLUDE_DIR})
target_include_directories(operations SYSTEM PUBLIC ${GGML_INCLUDE_DIR})
target_compile_definitions(operations PRIVATE STILLFRAME_GGML_MAJOR=${GGML_VERSION_MAJOR})
target_compile_options(operations PUBLIC -Wall -Wextra -Wpedantic -Wshadow -Wfloat-conversion)
target_link_libraries(operations PUBLIC ggml::ggml-base Threads::Threads)

# Makes the plugin for `--device NAME`, if ggml has that library. `entry` is the library's function
# that returns its devices. With ON_REQUEST, `--device auto` does not try it.
function(add_device name library entry)
  if(NOT library IN_LIST GGML_AVAILABLE_BACKENDS)
    return()
  endif()
  set(folder lib/stillframe/plugins)
  if("ON_REQUEST" IN_LIST ARGN)
    string(APPEND folder /on-request)
  endif()
  # By its file, since ggml's target would also need the development files of the driver.
  get_target_property(file ggml::${library} IMPORTED_LOCATION)
  add_library(${name} MODULE back_end.cpp)
  target_compile_definitions(${name} PRIVATE STILLFRAME_GGML_BACK_END=${entry})
  target_link_libraries(${name} PRIVATE operations ${file})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .so
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

add_device(vulkan ggml-vulkan ggml_backend_vk_reg)
add_device(ggml-cpu ggml-cpu ggml_backend_cpu_reg ON_REQUEST)
# These have never been run, and some abort the process when their driver fails.
add_device(metal ggml-metal ggml_backend_metal_reg ON_REQUEST)
add_device(ascend ggml-cann ggml_backend_cann_reg ON_REQUEST)
add_device(ggml-cuda ggml-cuda ggml_backend_cuda_reg ON_REQUEST)
add_device(rocm ggml-hip ggml_backend_cuda_reg ON_REQUEST)
add_device(musa ggml-musa ggml_backend_cuda_reg ON_REQUEST)
add_device(sycl ggml-sycl ggml_backend_sycl_reg ON_REQUEST)
add_device(opencl ggml-opencl ggml_backend_opencl_reg ON_REQUEST)
add_device(webgpu ggml-webgpu ggml_backend_webgpu_reg ON_REQUEST)
