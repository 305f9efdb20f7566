# Builds on its own, against an installed Stillframe:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix> && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(stillframe_example_plugins LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_SHARED_MODULE_PREFIX "")  # A plugin takes its name from its file.

find_path(STILLFRAME_INCLUDE_DIR stillframe/plugin.h REQUIRED)
include_directories(${STILLFRAME_INCLUDE_DIR})

add_library(example MODULE
  platform.c memory.c linear.c paged_attention.c rows.c selective_scan.c tokens.c)
target_link_libraries(example PRIVATE m)

add_library(strongest MODULE strongest.c)
