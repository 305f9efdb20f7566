# Every library comes from the distribution. Those that are missing are named together, with the
# packages that have them on Debian.
set(missing_packages "")

macro(need_package debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

macro(need_module debian_package name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

need_package(libboost1.81-dev Boost 1.81 CONFIG)
need_package(libcurl4-openssl-dev CURL 7.87)  # For CURLOPT_QUICK_EXIT.
need_package(libfmt-dev fmt)
need_package(nlohmann-json3-dev nlohmann_json)
need_package(libtbb-dev TBB)
need_package(libssl-dev OpenSSL COMPONENTS Crypto)
need_package(libc6-dev Threads)
need_package(pkg-config PkgConfig)

need_module(libavutil-dev avutil libavutil>=57.28)  # FFmpeg 5.1
set(ffmpeg_libraries PkgConfig::avutil)
foreach(part avformat avcodec avfilter swscale)
  need_module(lib${part}-dev ${part} lib${part})
  list(APPEND ffmpeg_libraries PkgConfig::${part})
endforeach()
need_module(libavdevice-dev avdevice libavdevice)  # It is loaded on demand, and not linked.
need_module(libvips-dev vips vips-cpp)
need_module(libexif-dev exif libexif)
need_module(libheif-dev heif libheif>=1.15)
need_module(libjpeg-dev jpeg libjpeg)
need_module(liblcms2-dev lcms lcms2)
need_module(libtiff-dev tiff libtiff-4>=4.5)
need_module(libwebp-dev webp libwebpdemux)
set(image_libraries PkgConfig::vips PkgConfig::exif PkgConfig::heif PkgConfig::jpeg PkgConfig::lcms
  PkgConfig::tiff PkgConfig::webp)
need_module(libhwy-dev highway libhwy)
need_module(libpcre2-dev pcre2 libpcre2-8)
need_module(prometheus-cpp-dev prometheus prometheus-cpp-core)
need_module(libutf8proc-dev utf8proc libutf8proc)

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "Libraries are missing. On Debian:\n  apt install ${names}\n")
endif()

string(REGEX MATCH "^[0-9]+" avdevice_major ${avdevice_VERSION})
if(NOT STILLFRAME_AVDEVICE)
  set(STILLFRAME_AVDEVICE libavdevice.so.${avdevice_major})
endif()

# Kernels keep vectors in arrays, which scalable vector types do not allow.
target_compile_definitions(PkgConfig::highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
