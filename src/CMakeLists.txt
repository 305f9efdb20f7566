set(other_processors "(x86|arm)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(other_processors arm)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(other_processors x86)
endif()
set(other_system macos)
if(APPLE)
  set(other_system linux)
endif()

# One library to a folder. A folder may use only those listed above it.
function(add_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  list(FILTER sources EXCLUDE REGEX "/(int8/${other_processors}|os/${other_system})/")
  add_library(stillframe_${name} STATIC ${sources})
  add_library(stillframe::${name} ALIAS stillframe_${name})
  set_target_properties(stillframe_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_options(stillframe_${name} PRIVATE -fno-semantic-interposition)
  target_link_libraries(stillframe_${name} ${ARGN})
endfunction()

add_folder(base PUBLIC fmt::fmt OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(stillframe_base PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(stillframe_base PUBLIC STILLFRAME_VERSION="${PROJECT_VERSION}")

add_folder(platform PUBLIC stillframe::base PRIVATE TBB::tbb PkgConfig::highway)
# Only these files may hold newer instructions: each is entered after a check of the processor.
set(x86 platform/cpu/int8/x86)
set_property(SOURCE ${x86}/avx2.cpp PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mf16c)
set_property(SOURCE ${x86}/avx_vnni.cpp PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mf16c -mavxvnni)
set_property(SOURCE ${x86}/avx512.cpp PROPERTY COMPILE_OPTIONS -mavx512bw)
set_property(SOURCE ${x86}/avx512_vnni.cpp PROPERTY COMPILE_OPTIONS -mavx512bw -mavx512vnni)
set(arm platform/cpu/int8/arm)
set_property(SOURCE ${arm}/dotprod.cpp PROPERTY COMPILE_OPTIONS -march=armv8.2-a+dotprod)
set_property(SOURCE ${arm}/i8mm.cpp PROPERTY COMPILE_OPTIONS -march=armv8.2-a+i8mm)

# Highway includes each of its kernels' files again, and pruners share a pattern and its names. So
# these files must not be joined to others.
file(GLOB_RECURSE lone_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  platform/cpu/*.cpp media/resize/*.cpp prune/methods/*.cpp)
set_source_files_properties(${lone_files} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_folder(plugin PUBLIC stillframe::platform PRIVATE ${CMAKE_DL_LIBS})
add_folder(checkpoint PUBLIC stillframe::base nlohmann_json::nlohmann_json PRIVATE CURL::libcurl)
add_folder(net PUBLIC stillframe::checkpoint PRIVATE CURL::libcurl)
add_folder(text PUBLIC stillframe::base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
add_folder(grammar PUBLIC stillframe::checkpoint stillframe::text PRIVATE xgrammar)
add_folder(media PUBLIC stillframe::base
  PRIVATE ${ffmpeg_libraries} ${image_libraries} PkgConfig::highway)
add_folder(feed PUBLIC stillframe::media stillframe::net PRIVATE ${ffmpeg_libraries} ${CMAKE_DL_LIBS})
target_compile_definitions(stillframe_feed PRIVATE STILLFRAME_AVDEVICE="${STILLFRAME_AVDEVICE}")
add_folder(prune PUBLIC stillframe::media PRIVATE stillframe::plugin)
# Each method registers itself, so the linker would see no reason to keep it.
target_sources(stillframe_prune INTERFACE $<TARGET_OBJECTS:stillframe_prune>)
add_folder(nn PUBLIC stillframe::checkpoint stillframe::platform)
add_folder(models PUBLIC stillframe::media stillframe::nn stillframe::text)
add_folder(scheduler PUBLIC stillframe::base)
add_folder(options PUBLIC stillframe::checkpoint stillframe::prune)
add_folder(engine PUBLIC stillframe::feed stillframe::grammar stillframe::models
  stillframe::options stillframe::plugin stillframe::prune stillframe::scheduler)
add_folder(openai PUBLIC stillframe::engine)
add_folder(service PUBLIC stillframe::openai PRIVATE PkgConfig::prometheus)
add_folder(batch PUBLIC stillframe::service)
add_folder(server PUBLIC stillframe::service PRIVATE Boost::headers)
embed_files(${CMAKE_CURRENT_SOURCE_DIR}/server/page ${CMAKE_CURRENT_BINARY_DIR}/page_files.inc)
target_include_directories(stillframe_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_folder(cli PUBLIC stillframe::batch stillframe::server
  PRIVATE CURL::libcurl PkgConfig::avutil PkgConfig::heif PkgConfig::vips TBB::tbb)
set(write_commit ${CMAKE_COMMAND} -Doutput=${CMAKE_CURRENT_BINARY_DIR}/commit.h
  -P ${PROJECT_SOURCE_DIR}/cmake/write_commit.cmake)
execute_process(COMMAND ${write_commit} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})  # For clang-tidy.
add_custom_target(commit COMMAND ${write_commit} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  BYPRODUCTS commit.h)
add_dependencies(stillframe_cli commit)
target_include_directories(stillframe_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(cli/version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(stillframe main.cpp)
target_link_libraries(stillframe PRIVATE stillframe::cli)

# What other projects link: the public headers, and nothing else of src/.
add_library(stillframe_api SHARED)
add_library(stillframe::stillframe ALIAS stillframe_api)
set_target_properties(stillframe_api PROPERTIES OUTPUT_NAME stillframe EXPORT_NAME stillframe
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(stillframe_api INTERFACE cxx_std_20)
target_include_directories(stillframe_api INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_sources(stillframe_api PRIVATE $<TARGET_OBJECTS:stillframe_engine>)
target_link_libraries(stillframe_api PRIVATE stillframe::engine)
if(LINUX)
  target_link_options(stillframe_api PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
