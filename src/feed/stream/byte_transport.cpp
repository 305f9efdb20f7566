#include "base/error.h"
#include "feed/stream/transport.h"
#include "media/video/container.h"

namespace stillframe::feed {
namespace {

bool starts_as_jpeg(std::string_view head) { return head.starts_with("\xFF\xD8\xFF"); }

class ByteTransport final : public Transport {
 public:
  ByteTransport(std::string name, std::unique_ptr<ByteStream> bytes, std::stop_token stop)
      : Transport(std::move(name), std::move(stop), {}), bytes_(std::move(bytes)) {
    if (bytes_->head().empty()) fail("{}: is empty", name_);
    const bool is_jpeg = starts_as_jpeg(bytes_->head());
    io_ = new_reader(this, [](void* self, std::uint8_t* out, int size) {
      return static_cast<ByteTransport*>(self)->receive({reinterpret_cast<char*>(out), 0U + size});
    });
    const AVInputFormat& container = is_jpeg ? *av_find_input_format("mjpeg") : probe();
    if (bytes_->is_remote()) delivery_.longest_silence = kLongestSilence;
    if (bytes_->has_length()) {
      delivery_.is_live = false;
    } else if (is_one_of(container, "mpjpeg") && bytes_->is_remote()) {
      delivery_.is_live = true;
    }
    format_->pb = io_.get();
    if (const int status = open("", &container, {}); status < 0) fail_with(status);
  }

  ~ByteTransport() override { format_.reset(); }

 private:
  int receive(std::span<char> out) {
    if (is_silent()) return AVERROR_EXIT;
    return guarded([&] {
      const std::size_t count = bytes_->read(out);
      return count == 0 ? AVERROR_EOF : static_cast<int>(count);
    });
  }

  const AVInputFormat& probe() {
    const AVInputFormat* container = nullptr;
    const int score = av_probe_input_buffer2(io_.get(), &container, "", nullptr, 0, 0);
    if (score == AVERROR_EXIT) fail_with(score);
    if (score <= AVPROBE_SCORE_RETRY) fail("{}: is not a video", name_);
    check_video_container(name_, *container);
    return *container;
  }

  std::unique_ptr<ByteStream> bytes_;
  Av<AVIOContext> io_;
};

}  // namespace

bool needs_seeking(ByteStream& bytes) {
  const std::string_view head = bytes.head();
  std::vector<std::uint8_t> padded(head.begin(), head.end());
  padded.resize(head.size() + AVPROBE_PADDING_SIZE);
  const AVProbeData data{"", padded.data(), static_cast<int>(head.size()), nullptr};
  const AVInputFormat* container = av_probe_input_format(&data, /*is_opened=*/1);
  if (container == nullptr) return false;
  // A fragmented MP4, which is made for streaming, announces itself with an "mvex" box.
  return is_one_of(*container, "apng,gif,mov,mxf") && head.find("mvex") == std::string_view::npos;
}

bool is_playlist(ByteStream& bytes) { return bytes.head().starts_with("#EXTM3U"); }

std::unique_ptr<Transport> byte_transport(std::string name, std::unique_ptr<ByteStream> bytes,
                                          std::stop_token stop) {
  return std::make_unique<ByteTransport>(std::move(name), std::move(bytes), std::move(stop));
}

}  // namespace stillframe::feed
