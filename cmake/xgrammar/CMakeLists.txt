# XGrammar, which no distribution packages. Its release is the source archive on PyPI, which pip
# downloads and checks against the hash in requirements.txt.
set(version 0.2.9)
set(STILLFRAME_DOWNLOADS ${PROJECT_BINARY_DIR}/downloads CACHE PATH
  "Where XGrammar's archive is kept. For a build without a network, put it there first")
set(archive ${STILLFRAME_DOWNLOADS}/xgrammar-${version}.tar.gz)

if(NOT EXISTS ${archive})
  find_program(PIP NAMES pip3 pip REQUIRED)
  # Inside `pip install`, PYTHONPATH hides pip's own package.
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
      ${PIP} download --quiet --disable-pip-version-check --no-deps --no-binary xgrammar
      --dest ${STILLFRAME_DOWNLOADS} --requirement ${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt)
endif()

include(patches.cmake)
file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/patches.cmake patches)
set(source ${STILLFRAME_DOWNLOADS}/xgrammar-${version})
set(stamp ${source}/patched-${patches})
if(NOT EXISTS ${stamp})
  file(REMOVE_RECURSE ${source})
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${STILLFRAME_DOWNLOADS} TOUCH)
  patch_xgrammar(${source}/cpp)
  file(TOUCH ${stamp})
endif()

# It gets the same flags in every kind of build, so ccache compiles it only once.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CXX_FLAGS_${build_type} "-O2 -DNDEBUG")
set_directory_properties(PROPERTIES COMPILE_OPTIONS -w)

file(GLOB_RECURSE sources ${source}/cpp/*.cc)
list(FILTER sources EXCLUDE REGEX /cpp/tvm_ffi/)
add_library(xgrammar STATIC ${sources})
set_target_properties(xgrammar PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD OFF COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(xgrammar SYSTEM
  PUBLIC ${source}/include ${source}/3rdparty/dlpack/include PRIVATE ${source}/3rdparty/picojson)
# Its errors and warnings go to src/grammar/work_limit.cpp.
target_compile_definitions(xgrammar PRIVATE XGRAMMAR_ENABLE_CPPTRACE=0 XGRAMMAR_LOG_CUSTOMIZE=1)

# Its code is linked in, so its notices go wherever the command does. picojson's is in its header.
install(FILES ${source}/LICENSE ${source}/NOTICE ${source}/3rdparty/picojson/picojson.h
  DESTINATION share/doc/stillframe/xgrammar COMPONENT program)
