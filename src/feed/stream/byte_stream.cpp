#include "feed/stream/byte_stream.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "feed/stream/transport.h"
#include "media/source/pipe.h"
#include "net/download.h"

namespace stillframe::feed {
namespace {

std::size_t take_front(std::string& bytes, std::span<char> out) {
  const std::size_t count = bytes.copy(out.data(), out.size());
  bytes.erase(0, count);
  return count;
}

class PipeStream final : public ByteStream {
 public:
  PipeStream(const std::filesystem::path& path, std::stop_token stop)
      : pipe_(path, std::move(stop)) {}

 private:
  std::size_t receive(std::span<char> out) override {
    while (true) {
      if (const std::optional<std::size_t> count = pipe_.read(out)) return *count;
    }
  }

  Pipe pipe_;
};

/// libcurl pushes bytes and FFmpeg pulls them, so the download has a thread of its own.
class HttpStream final : public ByteStream {
 public:
  HttpStream(std::string name, Address address, std::stop_token stop)
      : name_(std::move(name)),
        stop_(std::move(stop)),
        thread_([this, address = std::move(address)](const std::stop_token& closed) {
          run(address, closed);
        }) {}

  bool is_remote() const override { return true; }
  bool has_length() const override { return has_length_; }

 private:
  static constexpr std::size_t kBufferBytes = 256 * kKibibyte;

  std::size_t receive(std::span<char> out) override {
    std::unique_lock lock(mutex_);
    const bool has_news = changed_.wait_for(lock, stop_, kLongestSilence,
                                            [&] { return !buffer_.empty() || has_ended_; });
    throw_if_stopped(stop_);
    if (!has_news) fail_of_silence(name_, kLongestSilence);
    if (buffer_.empty() && failure_) std::rethrow_exception(failure_);
    changed_.notify_all();
    return take_front(buffer_, out);
  }

  void run(const Address& address, const std::stop_token& closed) {
    const auto append = [&](std::int64_t offset, std::string_view bytes, std::int64_t size) {
      if (size > offset + std::ssize(bytes)) has_length_ = true;
      std::unique_lock lock(mutex_);
      changed_.wait(lock, closed, [&] { return buffer_.size() < kBufferBytes; });
      throw_if_stopped(closed);
      buffer_ += bytes;
      changed_.notify_all();
    };
    std::exception_ptr failure;
    try {
      try {
        net::download(address.url, {.rules = address.rules,
                                    .timeout = {},
                                    .stop = closed,
                                    .receive = append,
                                    .allows_digest = true});
      } catch (const Error& error) {
        fail_as_unavailable(name_, error);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    has_ended_ = true;
    changed_.notify_all();
  }

  std::string name_;
  std::stop_token stop_;
  std::atomic<bool> has_length_ = false;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string buffer_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it is joined before the other members go.
};

}  // namespace

std::size_t ByteStream::read(std::span<char> out) {
  return head_.empty() ? receive(out) : take_front(head_, out);
}

std::string_view ByteStream::head() {
  if (std::exchange(has_head_, true)) return head_;
  head_.resize(4 * kKibibyte);
  std::size_t size = 0;
  while (size < head_.size()) {
    const std::size_t count = receive(std::span(head_).subspan(size));
    if (count == 0) break;
    size += count;
  }
  head_.resize(size);
  return head_;
}

std::unique_ptr<ByteStream> read_pipe(const std::filesystem::path& path, std::stop_token stop) {
  return std::make_unique<PipeStream>(path, std::move(stop));
}

std::unique_ptr<ByteStream> read_http(std::string name, Address address, std::stop_token stop) {
  return std::make_unique<HttpStream>(std::move(name), std::move(address), std::move(stop));
}

void fail_as_unavailable(std::string_view name, const Error& error) {
  Diagnostic diagnostic = about(name, error.diagnostic());
  if (diagnostic.kind == ErrorKind::kInvalid) diagnostic.kind = ErrorKind::kUnavailable;
  fail(std::move(diagnostic));
}

}  // namespace stillframe::feed
