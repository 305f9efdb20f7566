# Tests preload this into the command. It needs neither ggml's headers nor Vulkan's.
add_library(ggml_spy MODULE spy.cpp lavapipe_guard.cpp)
target_link_libraries(ggml_spy PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ggml_spy PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
