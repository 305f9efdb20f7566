# Each folder here also builds on its own.
set(STILLFRAME_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/include)

if(STILLFRAME_TESTS)
  add_subdirectory(example)
  set_target_properties(example strongest PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
