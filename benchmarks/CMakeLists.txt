foreach(program quantization_error remembering_server reuse_error)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE stillframe::service)
endforeach()

find_package(OpenMP REQUIRED)
add_executable(machine_limits machine_limits.cpp)
target_link_libraries(machine_limits PRIVATE fmt::fmt OpenMP::OpenMP_CXX)

add_executable(scan_speed scan_speed.cpp)
target_link_libraries(scan_speed PRIVATE stillframe::checkpoint stillframe::platform)

if(LINUX)
  add_subdirectory(gpu_check)
endif()
