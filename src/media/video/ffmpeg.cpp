#include "media/video/ffmpeg.h"

#include <mutex>

#include "base/numbers.h"
#include "media/image.h"

namespace stillframe {

void start_ffmpeg() {
  static std::once_flag once;
  std::call_once(once, [] {
    av_log_set_level(AV_LOG_QUIET);
    // A few bytes of a hostile header can request an allocation of any size. This cap still admits
    // the largest RGBA frame.
    av_max_alloc(4 * kMaxPixels + 16 * kMebibyte);
  });
}

Av<AVIOContext> new_reader(void* opaque, int (*read)(void*, std::uint8_t*, int),
                           std::int64_t (*seek)(void*, std::int64_t, int)) {
  constexpr int kBufferBytes = 64 * kKibibyte;
  Av<std::uint8_t> buffer = own(static_cast<std::uint8_t*>(av_malloc(kBufferBytes)));
  Av<AVIOContext> context = own(avio_alloc_context(buffer.get(), kBufferBytes, /*write_flag=*/0,
                                                   opaque, read, /*write_packet=*/nullptr, seek));
  context->buffer = buffer.release();  // The context owns the buffer from here on.
  return context;
}

}  // namespace stillframe
