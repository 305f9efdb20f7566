# The package `stillframe`. A wheel installs it; any other build leaves it in python/ to be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(core NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(nanobind-static PROPERTIES
  COMPILE_OPTIONS -w COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_link_libraries(core PRIVATE stillframe::service)
# Other modules of the process may bring other versions of the libraries that ours has inside.
target_link_options(core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(SKBUILD)
  install(TARGETS core DESTINATION _native COMPONENT python)
else()
  set(package ${CMAKE_CURRENT_BINARY_DIR}/stillframe)
  set_target_properties(core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/_native)
  add_custom_target(python_package ALL
    ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/stillframe ${package})
endif()
