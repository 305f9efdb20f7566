find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE .)
target_link_libraries(test_support INTERFACE GTest::gmock_main rapidcheck)

# tests/<folder>/*_test.cpp make one program. A *_driver.cpp is a program of its own, through which
# a Python test beside it compares the folder with an independent implementation.
function(add_folder_tests name)
  file(GLOB tests CONFIGURE_DEPENDS ${name}/*_test.cpp)
  if(tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE stillframe::${name} test_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()

  file(GLOB drivers CONFIGURE_DEPENDS ${name}/*_driver.cpp)
  foreach(source ${drivers})
    cmake_path(GET source STEM driver)
    add_executable(${driver} ${source})
    target_link_libraries(${driver} PRIVATE stillframe::${name} nlohmann_json::nlohmann_json)
  endforeach()
endfunction()

add_folder_tests(base)
add_folder_tests(platform)
add_folder_tests(checkpoint)
add_folder_tests(text)
add_folder_tests(media)
add_folder_tests(models)
add_folder_tests(scheduler)
add_folder_tests(engine)
