#include <algorithm>
#include <array>
#include <cstddef>
#include <map>

#include "base/cancellation.h"
#include "base/error.h"
#include "feed/stream/transport.h"
#include "net/download.h"
#include "net/url.h"

namespace stillframe::feed {
namespace {

/// A downloaded playlist or segment, as a file for FFmpeg to read.
class Download {
 public:
  Download(std::string bytes, std::string final_url)
      : bytes_(std::move(bytes)), final_url_(std::move(final_url)) {
    io_ = new_reader(this, [](void* self, std::uint8_t* out, int size) {
      auto& download = *static_cast<Download*>(self);
      const auto count = download.bytes_.copy(reinterpret_cast<char*>(out), size, download.read_);
      download.read_ += count;
      return count == 0 ? AVERROR_EOF : static_cast<int>(count);
    });
    io_->av_class = &io_class();
  }
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;

  AVIOContext* io() const { return io_.get(); }
  std::int64_t size() const { return std::ssize(bytes_); }

 private:
  // A playlist's links are relative to where its redirects led. The demuxer asks for that as the
  // option "location" of a child of the AVIOContext, which is how FFmpeg's own HTTP client has it.
  struct Location {
    const AVClass* av_class;
    const char* url;
  };

  static const AVClass& location_class() {
    static const std::array<AVOption, 2> options = [] {
      std::array<AVOption, 2> all{};  // The empty one ends the list.
      all[0].name = "location";
      all[0].offset = offsetof(Location, url);
      all[0].type = AV_OPT_TYPE_STRING;
      return all;
    }();
    static const AVClass description = described("Location", options.data(), nullptr);
    return description;
  }

  static const AVClass& io_class() {
    static const AVClass description = described("Download", nullptr, [](void* io, void* previous) {
      auto& download = *static_cast<Download*>(static_cast<AVIOContext*>(io)->opaque);
      return previous == nullptr ? static_cast<void*>(&download.location_) : nullptr;
    });
    return description;
  }

  static AVClass described(const char* name, const AVOption* options,
                           void* (*child_next)(void*, void*)) {
    AVClass description{};
    description.class_name = name;
    description.item_name = av_default_item_name;
    description.option = options;
    description.version = LIBAVUTIL_VERSION_INT;
    description.child_next = child_next;
    return description;
  }

  std::string bytes_;
  std::size_t read_ = 0;
  std::string final_url_;
  Location location_{&location_class(), final_url_.c_str()};
  Av<AVIOContext> io_;
};

/// FFmpeg follows the playlists, but we fetch everything that they name. So the rules on addresses
/// hold for each segment and each redirect.
class HlsTransport final : public Transport {
 public:
  HlsTransport(std::string name, Address address, std::stop_token stop)
      // Segments come whole, so a packet's wait and a silence can be as long as a few of them.
      : Transport(std::move(name), std::move(stop),
                  {.longest_wait = std::chrono::seconds(15),
                   .longest_silence = kPatience,
                   .is_playlist = true}),
        address_(std::move(address)) {
    format_->pb = fetch(address_.url, nullptr);
    format_->opaque = this;
    format_->io_open = [](AVFormatContext* format, AVIOContext** io, const char* url, int /*flags*/,
                          AVDictionary** options) {
      HlsTransport& self = of(format);
      return self.guarded([&] {
        *io = self.fetch_patiently(url, options != nullptr ? *options : nullptr);
        return 0;
      });
    };
    format_->io_close2 = [](AVFormatContext* format, AVIOContext* io) {
      of(format).downloads_.erase(io);
      return 0;
    };
    // A segment's content decides its format, from this list, and so its extension need not.
    const int status = open(address_.url, av_find_input_format("hls"),
                            {{"format_whitelist", "hls,mpegts,mov,aac,ac3,eac3,mp3,webvtt"},
                             {"extension_picky", "0"},
                             {"allowed_segment_extensions", "ALL"},
                             {"http_persistent", "0"},
                             {"http_multiple", "0"},
                             {"live_start_index", "-1"}});
    if (status < 0) fail_with(status);
    delivery_.is_live = format_->duration <= 0;  // Only a finished playlist has a length.
  }

  ~HlsTransport() override { format_.reset(); }

 private:
  static constexpr std::chrono::seconds kPatience{60};

  static HlsTransport& of(AVFormatContext* format) {
    return *static_cast<HlsTransport*>(format->opaque);
  }

  static std::string range_of(const AVDictionary* options) {
    const AVDictionaryEntry* first = av_dict_get(options, "offset", nullptr, 0);
    const AVDictionaryEntry* end = av_dict_get(options, "end_offset", nullptr, 0);
    if (first == nullptr || end == nullptr) return "";
    return fmt::format("{}-{}", first->value, std::stoll(end->value) - 1);
  }

  /// A live stream's server may fail for a moment, and a new connection would end the open events.
  AVIOContext* fetch_patiently(const std::string& url, const AVDictionary* options) {
    for (int retries = delivery_.is_live.value_or(false) ? 2 : 0;; --retries) {
      try {
        return fetch(url, options);
      } catch (const Error&) {
        if (retries == 0) throw;
      }
      sleep_for(std::chrono::milliseconds(500), stop_);
    }
  }

  AVIOContext* fetch(const std::string& url, const AVDictionary* options) try {
    if (url.starts_with("crypto")) fail("its segments are encrypted, which is not supported");
    if (!net::is_http(url)) fail("its playlist names something that is not an http or https URL");
    std::int64_t held = 0;
    for (const auto& [io, download] : downloads_) held += download->size();
    std::string bytes;
    const auto receive = [&](std::int64_t offset, std::string_view piece, std::int64_t size) {
      if (held + size > kSegmentBytes) {
        fail("its segments are larger than {}", format_bytes(kSegmentBytes));
      }
      bytes.replace(offset, std::string::npos, piece);
    };
    std::string final_url = net::download(url, {.rules = address_.rules,
                                                .timeout = {},
                                                .stop = stop_,
                                                .receive = receive,
                                                .range = range_of(options),
                                                .allows_digest = true});
    auto download = std::make_unique<Download>(std::move(bytes), std::move(final_url));
    AVIOContext* const io = download->io();
    downloads_[io] = std::move(download);
    return io;
  } catch (const Error& error) {
    fail_as_unavailable(name_, error);
  }

  Address address_;
  std::map<AVIOContext*, std::unique_ptr<Download>> downloads_;
};

}  // namespace

std::unique_ptr<Transport> hls_transport(std::string name, Address address, std::stop_token stop) {
  return std::make_unique<HlsTransport>(std::move(name), std::move(address), std::move(stop));
}

}  // namespace stillframe::feed
