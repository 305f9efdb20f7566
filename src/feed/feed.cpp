#include "feed/feed.h"

#include <algorithm>
#include <cmath>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/unlinked_file.h"
#include "feed/recording.h"
#include "feed/sampler.h"
#include "feed/stream/stream.h"
#include "media/source.h"
#include "media/source/pipe.h"
#include "net/url.h"

namespace stillframe::feed {
namespace {

using File = std::shared_ptr<const ByteSource>;

/// A camera's password may hold any character, and its address may be mistyped. So all goes that
/// could be one, even where `shown_name` would take it for a port and a path.
std::string without_credentials(const std::string& address) {
  const std::size_t host = net::is_url(address) ? address.find("://") + 3 : 0;
  const std::size_t at = address.rfind('@');
  return at == std::string::npos || at < host ? address
                                              : address.substr(0, host) + address.substr(at + 1);
}

/// Copies a stream to a temporary file. `remedy` is for one that is longer than `most_bytes`.
File save(const std::string& name, ByteStream& bytes, std::int64_t most_bytes, Remedy remedy) {
  const UnlinkedFile copy(name);
  std::string piece(kMebibyte, '\0');
  for (std::int64_t size = 0; const std::size_t count = bytes.read(piece); size += count) {
    if (size + static_cast<std::int64_t>(count) > most_bytes) {
      fail(
          {.kind = ErrorKind::kTooLarge,
           .subject = name,
           .cause = fmt::format("its format cannot be read as it arrives, and it is larger than {}",
                                format_bytes(most_bytes)),
           .remedies = {std::move(remedy)}});
    }
    copy.write(size, {piece.data(), count});
  }
  return open_source(copy.path(), name);
}

bool is_camera(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_character_file(path, ignored);
}

std::unique_ptr<PacketSource> open_path(const std::filesystem::path& path,
                                        const FeedOptions& options) {
  const std::string name = path;
  if (is_camera(path)) {
    return open_stream(name, options,
                       [=](const std::stop_token& stop) { return camera_transport(path, stop); });
  }
  if (!is_pipe(path)) return open_recording(open_source(path, name), options);

  auto stop = std::make_unique<StreamStop>(options.stop);
  std::unique_ptr<ByteStream> bytes = read_pipe(path, stop->token());
  if (needs_seeking(*bytes)) {
    return open_recording(save(name, *bytes, kMaxPipedBytes, {"save it as a file"}), options);
  }
  auto transport = byte_transport(name, std::move(bytes), stop->token());
  return open_stream(name, options, std::move(stop), std::move(transport), /*reconnect=*/{});
}

std::unique_ptr<PacketSource> open_address(const std::string& name, const Address& address,
                                           const FeedOptions& options) {
  const std::string scheme = net::scheme_of(address.url);
  if (scheme == "rtsps") {
    fail(
        "rtsps:// is not read, since FFmpeg would send the password to any server without checking "
        "its certificate; use the camera's rtsp:// or https:// address");
  }
  if (scheme == "rtsp") {
    return open_stream(name, options, [=](const std::stop_token& stop) {
      return rtsp_transport(name, address, stop);
    });
  }
  if (!net::is_url(address.url) || !net::is_http(address.url))
    fail("the URL must start with rtsp://, http:// or https://");

  const auto transport_of = [=](std::unique_ptr<ByteStream> bytes, const std::stop_token& stop) {
    return is_playlist(*bytes) ? hls_transport(name, address, stop)
                               : byte_transport(name, std::move(bytes), stop);
  };
  auto stop = std::make_unique<StreamStop>(options.stop);
  std::unique_ptr<ByteStream> bytes = read_http(name, address, stop->token());
  if (needs_seeking(*bytes)) {
    const Remedy remedy{"raise", "max_download_size"};
    return open_recording(save(name, *bytes, address.largest_download, remedy), options);
  }
  auto transport = transport_of(std::move(bytes), stop->token());
  return open_stream(name, options, std::move(stop), std::move(transport),
                     [=](const std::stop_token& token) {
                       return transport_of(read_http(name, address, token), token);
                     });
}

}  // namespace

std::string name_of(const Source& source) {
  if (const auto* address = std::get_if<Address>(&source)) {
    return net::shown_name(without_credentials(address->url));
  }
  if (const auto* file = std::get_if<File>(&source)) return (*file)->name();
  return std::get<std::filesystem::path>(source);
}

void check_file(const Source& source, std::optional<int> track) {
  const auto* path = std::get_if<std::filesystem::path>(&source);
  if (path == nullptr || is_camera(*path) || is_pipe(*path)) return;
  probe_recording(*open_source(*path, path->string()), {.track = track});
}

Feed::Feed(const Source& source, FeedOptions options)
    : name_(name_of(source)), options_(std::move(options)) {
  start_ffmpeg();
  if (const auto* address = std::get_if<Address>(&source)) {
    packets_ = open_address(name_, *address, options_);
  } else if (const auto* file = std::get_if<File>(&source)) {
    packets_ = open_recording(*file, options_);
  } else {
    packets_ = open_path(std::get<std::filesystem::path>(source), options_);
  }
  stats_.time = options_.range.start.value_or(0);
}

Feed::~Feed() = default;

void Feed::play(Viewer& viewer) {
  Sampler sampler(name_, options_, threads(), stats_, viewer);
  const double end = options_.range.end.value_or(INFINITY);
  constexpr double kReordering = 0.5;  // Seconds by which a packet may come before an earlier one.
  while (true) {
    throw_if_stopped(options_.stop);
    Arrival arrival = packets_->next();
    if (auto* packet = std::get_if<Packet>(&arrival)) {
      if (packet->time >= end + kReordering) break;
      ++stats_.frames_read;
      stats_.time = std::clamp(packet->until, stats_.time, end);
      if (packet->time < options_.range.start && is_keyframe(*packet->data)) viewer.wait();
      sampler.add(std::move(*packet));
    } else if (const auto* warning = std::get_if<Diagnostic>(&arrival)) {
      viewer.warn(*warning);
    } else if (const auto* outage = std::get_if<Outage>(&arrival)) {
      if (outage->cause) {
        sampler.flush();
        viewer.interrupt(stats_.time);
        viewer.warn(*outage->cause);
      }
      if (outage->time >= end) break;
      viewer.wait();
    } else {
      break;
    }
  }
  sampler.flush();
  if (sampler.has_yielded()) return;
  if (options_.range.start) fail("{}: has no frame from {:g} s on", name_, *options_.range.start);
  fail("{}: no frame of the video can be decoded", name_);
}

std::optional<double> Feed::end() const {
  const std::optional<double> duration = packets_->duration();
  return duration ? std::min(*duration, options_.range.end.value_or(*duration)) : duration;
}

bool Feed::is_live() const { return packets_->epoch().has_value(); }

// Each thread of a decoder holds a frame back, which a live stream cannot afford.
int Feed::threads() const { return packets_->duration() ? options_.threads : 1; }

std::int64_t Feed::download_bytes() const { return packets_->download_bytes(); }

double Feed::seconds_skipped() const { return packets_->seconds_skipped(); }

std::optional<TimeOfDay> Feed::time_of_day(double time) const {
  const std::optional<TimeOfDay> epoch = packets_->epoch();
  if (!epoch) return std::nullopt;
  return *epoch + duration_cast<TimeOfDay::duration>(std::chrono::duration<double>(time));
}

}  // namespace stillframe::feed
