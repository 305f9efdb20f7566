find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE .)
target_link_libraries(test_support INTERFACE GTest::gmock_main rapidcheck)

# The *_test.cpp files under tests/<folder> make one program. A *_driver.cpp is a program of its
# own, through which a Python test beside it compares the folder with an independent implementation.
function(add_folder_tests name)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${name}/*_test.cpp)
  if(tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE stillframe::${name} test_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)
  endif()

  file(GLOB_RECURSE drivers CONFIGURE_DEPENDS ${name}/*_driver.cpp)
  foreach(source ${drivers})
    cmake_path(GET source STEM driver)
    add_executable(${driver} ${source})
    target_link_libraries(${driver} PRIVATE stillframe::${name} nlohmann_json::nlohmann_json)
    # A driver starts hundreds of times, and loading FFmpeg takes longer than most of its jobs.
    target_link_options(${driver} PRIVATE LINKER:--as-needed)
  endforeach()
endfunction()

add_folder_tests(base)
add_folder_tests(platform)
add_folder_tests(plugin)
add_folder_tests(checkpoint)
add_folder_tests(net)
add_folder_tests(text)
add_folder_tests(grammar)
add_folder_tests(media)
add_folder_tests(feed PkgConfig::avcodec PkgConfig::avutil)
add_folder_tests(prune)
add_folder_tests(models)
add_folder_tests(scheduler)
add_folder_tests(options Boost::headers)
add_folder_tests(engine)
add_folder_tests(server)
add_subdirectory(plugins/cuda)
add_subdirectory(plugins/ggml)

add_library(altered_plugin MODULE plugin/altered_plugin.cpp)
target_include_directories(altered_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(altered_plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(target altered_plugin plugin_test)
  target_compile_definitions(${target} PRIVATE EXAMPLE_PLUGIN="$<TARGET_FILE:example>")
  add_dependencies(${target} example)
endforeach()

add_library(mock_camera MODULE feed/mock_camera.cpp)
target_link_libraries(mock_camera PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mock_camera PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
