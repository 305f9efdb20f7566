# The CUDA plugin's own sources, built by the C++ compiler against an emulated card. This needs
# neither nvcc nor the toolkit's headers.
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context)

set(plugin ${PROJECT_SOURCE_DIR}/plugins/cuda)
file(GLOB kernels CONFIGURE_DEPENDS ${plugin}/kernels/*.cu)
file(GLOB sources CONFIGURE_DEPENDS ${plugin}/*.cpp emulation/*.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -Wno-pass-failed)

add_library(cuda_emulated OBJECT ${kernels} ${sources})
target_include_directories(cuda_emulated PUBLIC
  . emulation/include ${plugin} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cuda_emulated PUBLIC Boost::context Threads::Threads)
set_target_properties(cuda_emulated PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(cuda_on_host MODULE)
target_link_libraries(cuda_on_host PRIVATE cuda_emulated)
set_target_properties(cuda_on_host PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(cuda_test ${tests})
target_link_libraries(cuda_test PRIVATE cuda_emulated stillframe::plugin test_support)
add_test(NAME cuda COMMAND cuda_test)
set_tests_properties(cuda PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)
