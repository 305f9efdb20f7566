# Builds on its own, against an installed Stillframe:
#   cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(stillframe_examples LANGUAGES CXX)

if(NOT TARGET stillframe::stillframe)
  find_package(stillframe 0.1 REQUIRED)
endif()

foreach(example label_file own_pruner stream_frames watch_camera)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE stillframe::stillframe)
endforeach()
