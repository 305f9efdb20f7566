# For a machine that has a GPU and none of Stillframe's libraries. So this compiles the few sources
# that it needs again, with fmt as headers, and takes the C++ runtime along.
set(borrowed
  base/error.cpp base/grid.cpp base/matrix_source.cpp base/os/linux/process.cpp
  checkpoint/random_weights.cpp
  models/layout.cpp models/llama/decoder.cpp models/patches.cpp
  models/qwen/position_table.cpp models/qwen/vision_encoder.cpp models/qwen/vision_encoder_parts.cpp
  nn/batch.cpp nn/block.cpp nn/experts.cpp nn/linear.cpp nn/loader.cpp nn/resumable.cpp nn/rope.cpp
  nn/self_attention.cpp
  platform/conformance/suite.cpp platform/conformance/attention_cases.cpp
  platform/conformance/linear_cases.cpp platform/conformance/row_cases.cpp
  platform/conformance/scan_cases.cpp
  platform/host_embeddings.cpp platform/host_platform.cpp
  platform/cpu/logit_kernels.cpp platform/cpu/row_kernels.cpp
  platform/reference/recurrent_state.cpp platform/reference/reference_platform.cpp
  plugin/arguments.cpp plugin/caution.cpp plugin/device.cpp plugin/platform.cpp plugin/plugin.cpp
  plugin/weights.cpp)
list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/src/)

add_library(gpu_check_borrowed OBJECT ${borrowed})
set_target_properties(gpu_check_borrowed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Linted once.
target_include_directories(gpu_check_borrowed PUBLIC
  $<TARGET_PROPERTY:stillframe::base,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(gpu_check_borrowed PUBLIC STILLFRAME_VERSION="${PROJECT_VERSION}")
# Without its dispatch by instruction set, Highway is only headers.
target_compile_definitions(gpu_check_borrowed PRIVATE HWY_COMPILE_ONLY_STATIC)
target_compile_options(gpu_check_borrowed PRIVATE -ffunction-sections)
target_link_libraries(gpu_check_borrowed PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json)

add_executable(gpu_check main.cpp dummy_qwen.cpp)
target_link_libraries(gpu_check PRIVATE gpu_check_borrowed ${CMAKE_DL_LIBS})
target_link_options(gpu_check PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
