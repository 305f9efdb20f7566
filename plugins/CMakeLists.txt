# Each folder here also builds on its own, and ggml only so: see `make plugins`.
set(STILLFRAME_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/include)

if(STILLFRAME_TESTS)
  add_subdirectory(example)
  set_target_properties(example strongest PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

find_program(nvcc nvcc NO_CACHE)
if(nvcc AND STILLFRAME_CUDA)
  find_package(CUDAToolkit 12)  # An older one only gives a warning.
endif()
if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
  # Until it has run real weights, it is used only when it is named.
  set(folder lib/stillframe/plugins/on-request)
  set_target_properties(stillframe_cuda PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS stillframe_cuda DESTINATION ${folder} COMPONENT cuda)
endif()
