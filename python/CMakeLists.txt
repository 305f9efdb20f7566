# The package `stillframe`. A wheel installs it; any other build leaves it in python/ to be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# With nanobind's own code in a package apart, the module keeps to Python's stable ABI.
nanobind_add_module(core NB_SUPPRESS_WARNINGS ${sources}
  BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend)
target_link_libraries(core PRIVATE stillframe::service)
# Other modules of the process may bring other versions of the libraries that ours has inside.
if(LINUX)
  target_link_options(core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

if(SKBUILD)
  install(TARGETS core DESTINATION _native COMPONENT python)
  file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION share/doc/stillframe/nanobind COMPONENT python)
else()
  set(package ${CMAKE_CURRENT_BINARY_DIR}/stillframe)
  set_target_properties(core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/_native)
  add_custom_target(python_package ALL
    ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/stillframe ${package})
endif()
