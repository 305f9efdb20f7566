# Builds on its own, against an installed Stillframe:
#   cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(stillframe_examples LANGUAGES CXX)

if(NOT TARGET stillframe::stillframe)
  find_package(stillframe 0.1 REQUIRED)
endif()

add_executable(own_pruner own_pruner.cpp)
target_link_libraries(own_pruner PRIVATE stillframe::stillframe)
