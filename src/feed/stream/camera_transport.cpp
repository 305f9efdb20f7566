#include <dlfcn.h>

#include "base/error.h"
#include "feed/stream/transport.h"

extern "C" {
#include <libavdevice/version.h>
}

namespace stillframe::feed {
namespace {

/// libavdevice brings dozens of libraries for sound and windows with it. So it is not linked, which
/// would slow down the start of every command, but loaded for the first camera.
const AVInputFormat* video4linux() {
  static const AVInputFormat* const format = [] {
    void* library = dlopen(STILLFRAME_AVDEVICE, RTLD_NOW);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    if (library == nullptr) fail("a camera needs FFmpeg's libavdevice: {}", dlerror());
    reinterpret_cast<void (*)()>(dlsym(library, "avdevice_register_all"))();
    return av_find_input_format("v4l2");
  }();
  if (format == nullptr) fail("a camera device needs Video4Linux, which this FFmpeg lacks");
  return format;
}

class CameraTransport final : public Transport {
 public:
  CameraTransport(const std::filesystem::path& path, std::stop_token stop)
      : Transport(path, std::move(stop), {.is_live = true, .longest_silence = kLongestSilence}) {
    format_->flags |= AVFMT_FLAG_NONBLOCK;  // A blocked read could not be stopped.
    const int status = open(path, video4linux(), {});
    if (status == AVERROR(ENOTTY) || status == AVERROR(ENODEV)) {
      fail("{}: is not a file, a pipe or a camera", name_);
    }
    if (status < 0) fail_with(status);
  }
};

}  // namespace

std::unique_ptr<Transport> camera_transport(const std::filesystem::path& path,
                                            std::stop_token stop) {
  return std::make_unique<CameraTransport>(path, std::move(stop));
}

}  // namespace stillframe::feed
