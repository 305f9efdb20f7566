# One library to a folder. A folder may use only those listed above it.
function(add_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  add_library(stillframe_${name} STATIC ${sources})
  add_library(stillframe::${name} ALIAS stillframe_${name})
  set_target_properties(stillframe_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(stillframe_${name} ${ARGN})
endfunction()

add_folder(base PUBLIC fmt::fmt)
target_include_directories(stillframe_base PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(stillframe_base PUBLIC STILLFRAME_VERSION="${PROJECT_VERSION}")

add_folder(checkpoint PUBLIC stillframe::base nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto)
add_folder(text PUBLIC stillframe::base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
add_folder(media PUBLIC stillframe::base
  PRIVATE PkgConfig::ffmpeg PkgConfig::vips PkgConfig::highway)
