#include "service/media_loader.h"

#include <algorithm>
#include <cmath>

#include "base/base64.h"
#include "base/error.h"
#include "base/indices.h"
#include "base/numbers.h"
#include "media/image_file.h"
#include "net/download.h"
#include "net/url.h"

namespace stillframe::service {
namespace {

namespace fs = std::filesystem;

/// Works out the times of the first `count` of a list's `total` frames.
FrameList time_frames(const std::string& name, int count, int total,
                      const options::FrameListTiming& timing, const MediaOptions& options) {
  const auto& [given_indices, total_num_frames, duration] = timing;
  const std::vector<int> indices = given_indices.value_or(indices_below(total));
  if (std::ssize(indices) != total && std::ssize(indices) != count) {
    fail("{}: has {} frames, and frames_indices {}", name, total, indices.size());
  }
  if (indices.front() < 0 || !std::ranges::is_sorted(indices)) {
    fail("{}: frames_indices must be 0 or more, and ascending", name);
  }
  const double fps = std::isfinite(options.fps.value_or(1)) ? options.fps.value_or(1) : 1;
  const double end = (indices[count - 1] + 1.0) / fps;
  const double whole = duration.value_or(total_num_frames ? *total_num_frames / fps : end);

  FrameList list{.frames = {}, .times = {}, .duration = count < total ? end : whole};
  for (int i = 0; i < count; ++i) list.times.push_back(indices[i] / fps);
  constexpr double kLongest = 1e8;
  if (!(list.duration > 0 && list.duration >= list.times.back() && list.duration < kLongest)) {
    fail(
        "{}: a video of {:g} s cannot have a frame at {:g} s; check fps, frames_indices and "
        "duration",
        name, list.duration, list.times.back());
  }
  return list;
}

net::DataUrl read_data_url(const std::string& name, std::string_view url) {
  std::optional<net::DataUrl> data = net::split_data_url(url);
  if (!data) fail("{}: a data URL must be of the form data:TYPE;base64,DATA", name);
  return *std::move(data);
}

std::shared_ptr<const ByteSource> from_base64(const std::string& name, std::string_view digits) {
  return source_of_bytes(name, decode_base64(digits, name));
}

std::shared_ptr<const ByteSource> from_file(const std::string& name, const std::string& url,
                                            const options::MediaAccess& access,
                                            std::vector<fs::path>* opened) {
  if (!access.local_folder) {
    fail({.kind = ErrorKind::kUnavailable,
          .subject = name,
          .cause = "file: URLs are not allowed",
          .remedies = {{"name their folder in", "allowed_local_media_path"}}});
  }
  const std::optional<std::string> path = net::local_path_of(url);
  if (!path) fail("{}: its URL is not of the form file:///path", name);

  // A missing file and a file outside the folder get the same error, so that a client cannot learn
  // which files exist elsewhere.
  std::error_code error;
  const fs::path real = fs::canonical(*path, error);
  const fs::path& folder = *access.local_folder;
  if (error || std::ranges::mismatch(folder, real).in1 != folder.end()) {
    fail({.kind = ErrorKind::kUnavailable,
          .subject = name,
          .option = "allowed_local_media_path",
          .cause = "holds no " + *path});
  }
  if (opened != nullptr) opened->push_back(real);
  try {
    return open_source(real, name);
  } catch (const Error& cause) {
    fail(about(name, cause.diagnostic()));
  }
}

void check_upload_fits(std::int64_t bytes, std::int64_t most_bytes) {
  if (bytes <= most_bytes) return;
  fail({.kind = ErrorKind::kTooLarge,
        .cause = fmt::format("the request's media is larger than the {} that there is for it",
                             format_bytes(most_bytes)),
        .remedies = {{"raise", "max_request_size"}}});
}

}  // namespace

std::shared_ptr<const ByteSource> open_local_url(const std::string& name, const std::string& url,
                                                 const options::MediaAccess& access,
                                                 std::vector<fs::path>* opened) {
  const std::string scheme = net::scheme_of(url);
  if (scheme == "file") return from_file(name, url, access, opened);
  if (scheme != "data") fail("{}: its URL must start with data:, http:, https: or file:", name);
  return from_base64(name, read_data_url(name, url).digits);
}

void grow_upload(MemoryBudget::Lease& lease, std::int64_t bytes, std::int64_t most_bytes) {
  check_upload_fits(bytes, most_bytes);
  if (!lease.try_grow_to(bytes)) {
    fail({.kind = ErrorKind::kBusy, .cause = "there is no room for its media now"});
  }
}

bool MediaLoader::is_remote(const MediaLink& link) {
  return std::ranges::any_of(link.urls, net::is_http);
}

void MediaLoader::load(const Media& part, MediaLink& link) {
  link.source = open(part, link);
  link.urls.clear();
}

std::shared_ptr<const MediaSource> MediaLoader::open(const Media& part, const MediaLink& link) {
  if (link.is_frame_list) {
    return from_frames(
        part, static_cast<int>(link.urls.size()),
        [&](int i, const std::string& name) { return from_url(name, link.urls[i]); });
  }
  const std::string& url = link.urls.front();
  if (net::scheme_of(url) != "data") return open_encoded(from_url(part.name, url), part, stop_);
  const net::DataUrl data = read_data_url(part.name, url);
  // In vLLM this type marks a list of frames. Any other is ignored: the content says what a file
  // is.
  if (data.type == "video/jpeg") return from_joined_frames(part, data.digits);
  return open_encoded(from_base64(part.name, data.digits), part, stop_);
}

std::shared_ptr<const ByteSource> MediaLoader::from_url(const std::string& name,
                                                        const std::string& url) {
  if (net::is_http(url)) return from_network(name, url);
  return open_local_url(name, url, access_, &local_files_);
}

std::shared_ptr<const MediaSource> MediaLoader::from_joined_frames(const Media& part,
                                                                   std::string_view list) {
  const int total = static_cast<int>(std::ranges::count(list, ',')) + 1;
  return from_frames(part, total, [&](int /*index*/, const std::string& name) {
    const std::string_view digits = list.substr(0, list.find(','));
    list.remove_prefix(std::min(digits.size() + 1, list.size()));
    return from_base64(name, digits);
  });
}

std::shared_ptr<const MediaSource> MediaLoader::from_frames(const Media& part, int total,
                                                            const OpenFrame& open_frame) {
  const std::string& name = part.name;
  constexpr int kMostFrames = 8192;
  if (total > kMostFrames) fail("{}: a list may hold {} frames, not {}", name, kMostFrames, total);
  const int count = std::min(total, api_.request.media.num_frames.value_or(total));
  if (count < total) {
    api_.warnings.push_back(
        fmt::format("{}: only the first {} of its {} frames are used "
                    "(media_io_kwargs.video.num_frames sets the cap)",
                    name, count, total));
  }
  std::vector<std::shared_ptr<const ByteSource>> sources;
  sources.reserve(count);
  for (int i = 0; i < count; ++i) {
    sources.push_back(stoppable(open_frame(i, fmt::format("{}, frame {}", name, i)), stop_));
  }
  // Some clients label a whole video file as video/jpeg.
  const bool is_mislabelled = total == 1 && !find_image_format(*sources.front());
  if (is_mislabelled) return media_of_file(std::move(sources.front()));
  FrameList frames =
      time_frames(name, count, total, api_.frame_timing, part.options.over(api_.request.media));
  frames.frames = std::move(sources);
  return media_of_frames(name, std::move(frames));
}

std::shared_ptr<const ByteSource> MediaLoader::from_network(const std::string& name,
                                                            const std::string& url) {
  const std::int64_t held = lease_.bytes();
  const auto check_size = [&](std::int64_t bytes) {
    if (bytes > access_.largest_download) {
      fail({.kind = ErrorKind::kTooLarge,
            .cause = "it is larger than " + format_bytes(access_.largest_download),
            .remedies = {{"raise", "max_download_size"}}});
    }
    check_upload_fits(held + bytes, most_bytes_);
  };
  std::string bytes;
  const auto receive = [&](std::int64_t offset, std::string_view piece, std::int64_t size) {
    check_size(size);
    grow_upload(lease_, held + offset + std::ssize(piece), most_bytes_);
    bytes.reserve(size);  // Reserved pages take no RAM until they are written.
    bytes.replace(offset, std::string::npos, piece);
  };
  try {
    net::download(url, {&addresses_, access_.download_timeout, stop_, receive});
  } catch (const Error& error) {
    Diagnostic diagnostic = about(name, error.diagnostic());
    // A failure of the transfer itself says nothing about the media, unlike a refusal of its size.
    if (diagnostic.kind == ErrorKind::kInvalid) diagnostic.kind = ErrorKind::kUnavailable;
    fail(std::move(diagnostic));
  }
  return source_of_bytes(name, std::move(bytes));
}

}  // namespace stillframe::service
