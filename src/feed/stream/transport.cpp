#include "feed/stream/transport.h"

#include <thread>

#include "base/cancellation.h"
#include "base/error.h"

namespace stillframe::feed {

void fail_of_silence(std::string_view name, std::chrono::seconds time) {
  fail({.kind = ErrorKind::kUnavailable,
        .subject = std::string(name),
        .cause = fmt::format("it has sent no video for {} s", time.count())});
}

Transport::Transport(std::string name, std::stop_token stop, Delivery delivery)
    : name_(std::move(name)),
      stop_(std::move(stop)),
      delivery_(delivery),
      format_(own(avformat_alloc_context())) {
  const auto should_stop = [](void* self) -> int {
    auto& transport = *static_cast<Transport*>(self);
    transport.before_waiting();
    return transport.stop_.stop_requested() || transport.failure_ || transport.is_silent();
  };
  format_->interrupt_callback = {should_stop, this};
}

int Transport::open(const std::string& url, const AVInputFormat* container, Options options) {
  AVDictionary* dictionary = nullptr;
  av_dict_set(&dictionary, "protocol_whitelist", "none", 0);
  for (const auto& [key, value] : options) av_dict_set(&dictionary, key, value, 0);
  // If opening fails, FFmpeg frees it and sets it to null.
  AVFormatContext* format = format_.release();
  const int status = avformat_open_input(&format, url.c_str(), container, &dictionary);
  av_dict_free(&dictionary);
  format_.reset(format);
  return status;
}

bool Transport::read(AVPacket& packet) {
  while (true) {
    const int status = av_read_frame(format_.get(), &packet);
    const bool is_interrupted = stop_.stop_requested() || failure_ || is_silent();
    if (status >= 0 && !stop_.stop_requested() && !is_silent()) return true;
    if (is_interrupted || (status != AVERROR_EOF && status != AVERROR(EAGAIN))) fail_with(status);
    if (status == AVERROR_EOF) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // A device has no frame yet.
  }
}

void Transport::fail_with(int status) const {
  throw_if_stopped(stop_);
  if (failure_) std::rethrow_exception(failure_);
  if (is_silent()) fail_of_silence(name_, *delivery_.longest_silence);
  fail({.kind = ErrorKind::kUnavailable,
        .subject = name_,
        .cause = "it cannot be read: " + describe_av_error(status)});
}

bool Transport::is_silent() const {
  return delivery_.longest_silence && since_packet_.elapsed() > *delivery_.longest_silence;
}

}  // namespace stillframe::feed
