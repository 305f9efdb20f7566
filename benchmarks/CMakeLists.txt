foreach(program quantization_error remembering_server reuse_error)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE stillframe::service)
endforeach()

add_subdirectory(gpu_check)
