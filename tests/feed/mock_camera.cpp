// Loaded with LD_PRELOAD, this answers Video4Linux's ioctls for any file. So /dev/zero, which can
// be mapped as a camera's buffers are, becomes a grey camera whose frames grow brighter.

#include <dlfcn.h>
#include <linux/videodev2.h>
#include <sys/mman.h>

#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <cstring>
#include <deque>
#include <map>

namespace {

constexpr unsigned kWidth = 64;
constexpr unsigned kHeight = 48;
constexpr unsigned kFrameBytes = kWidth * kHeight;
constexpr unsigned kBufferStep = 0x10000;
constexpr std::chrono::milliseconds kFrameTime{100};

struct Camera {
  int descriptor = -1;
  std::map<off_t, void*> mapped;
  std::deque<unsigned> queued;
  std::chrono::steady_clock::time_point start;
  int frames = 0;
};

Camera& camera() {
  static Camera only;
  return only;
}

int dequeue(v4l2_buffer& buffer) {
  Camera& self = camera();
  const auto due = self.start + self.frames * kFrameTime;
  if (self.queued.empty() || std::chrono::steady_clock::now() < due) return EAGAIN;
  buffer.index = self.queued.front();
  self.queued.pop_front();
  buffer.bytesused = kFrameBytes;
  const auto microseconds = due.time_since_epoch() / std::chrono::microseconds(1);
  buffer.timestamp = {microseconds / 1'000'000, microseconds % 1'000'000};
  std::memset(self.mapped.at(off_t{buffer.index} * kBufferStep), 4 * self.frames++, kFrameBytes);
  return 0;
}

/// Returns an `errno`, or 0.
int answer(unsigned request, void* argument) {
  auto* const buffer = static_cast<v4l2_buffer*>(argument);
  switch (request) {
    case VIDIOC_QUERYCAP:
      static_cast<v4l2_capability*>(argument)->capabilities =
          V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT: {
      v4l2_pix_format& format = static_cast<v4l2_format*>(argument)->fmt.pix;
      format.width = kWidth;
      format.height = kHeight;
      format.pixelformat = V4L2_PIX_FMT_GREY;
      return 0;
    }
    case VIDIOC_REQBUFS:
      static_cast<v4l2_requestbuffers*>(argument)->count = 4;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = kFrameBytes;
      buffer->m.offset = buffer->index * kBufferStep;
      return 0;
    case VIDIOC_QBUF:
      camera().queued.push_back(buffer->index);
      return 0;
    case VIDIOC_DQBUF:
      return dequeue(*buffer);
    case VIDIOC_STREAMON:
      camera().start = std::chrono::steady_clock::now();
      return 0;
    case VIDIOC_G_INPUT:
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMOFF:
      return 0;
    default:
      return ENODATA;
  }
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int ioctl(int descriptor, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  if (_IOC_TYPE(request) != 'V') {
    return real<int(int, unsigned long, ...)>("ioctl")(descriptor, request, argument);
  }
  camera().descriptor = descriptor;
  errno = answer(static_cast<unsigned>(request), argument);
  return errno == 0 ? 0 : -1;
}

extern "C" void* mmap64(void* address, size_t bytes, int protection, int flags, int descriptor,
                        off_t offset) {
  auto* const map = real<decltype(mmap64)>("mmap64");
  if (descriptor < 0 || descriptor != camera().descriptor) {
    return map(address, bytes, protection, flags, descriptor, offset);
  }
  return camera().mapped[offset] = map(address, bytes, protection, flags, descriptor, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
