#include "service/media/loader.h"

#include <algorithm>
#include <cmath>

#include "base/base64.h"
#include "base/error.h"
#include "base/indices.h"
#include "media/image_file.h"
#include "service/media/download.h"
#include "service/media/url.h"

namespace stillframe::service {
namespace {

namespace fs = std::filesystem;

/// The times of the first `count` of a list's `total` frames.
FrameList time_frames(const std::string& name, int count, int total,
                      const openai::FrameListTiming& timing, const MediaOptions& options) {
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

bool is_http(const std::string& url) {
  const std::string scheme = scheme_of(url);
  return scheme == "http" || scheme == "https";
}

}  // namespace

bool MediaLoader::is_remote(const openai::MediaPart& part) {
  return std::ranges::any_of(part.urls, is_http);
}

std::shared_ptr<const MediaSource> MediaLoader::load(const openai::MediaPart& part) try {
  if (part.is_frame_list) {
    return from_frames(
        part, static_cast<int>(part.urls.size()),
        [&](int i, const std::string& name) { return from_url(name, part.urls[i]); });
  }
  const std::string& url = part.urls.front();
  // This type marks a list of frames. Any other is ignored, since the content says what a file is.
  if (const auto data = scheme_of(url) == "data" ? split_data_url(url) : std::nullopt;
      data && data->type == "video/jpeg") {
    return from_joined_frames(part, data->digits);
  }
  const bool is_image = part.kind == MediaKind::kImage;
  return media_of_file(stoppable(from_url(part.name, url), stop_),
                       is_image ? Animation::kFirstPicture : Animation::kAsVideo);
} catch (const Error& error) {
  fail_in_part(part.name, error);
}

std::shared_ptr<const ByteSource> MediaLoader::from_url(const std::string& name,
                                                        const std::string& url) {
  if (is_http(url)) return from_network(name, url);
  const std::string scheme = scheme_of(url);
  if (scheme == "file") return from_file(name, url);
  if (scheme != "data") fail("{}: its URL must start with data:, http:, https: or file:", name);
  const std::optional<DataUrl> data = split_data_url(url);
  if (!data) fail("{}: a data URL must be of the form data:TYPE;base64,DATA", name);
  return from_base64(name, data->digits);
}

std::shared_ptr<const ByteSource> MediaLoader::from_base64(const std::string& name,
                                                           std::string_view digits) const {
  return source_of_bytes(name, decode_base64(digits, name));
}

std::shared_ptr<const MediaSource> MediaLoader::from_joined_frames(const openai::MediaPart& part,
                                                                   std::string_view list) {
  const int total = static_cast<int>(std::ranges::count(list, ',')) + 1;
  return from_frames(part, total, [&](int /*index*/, const std::string& name) {
    const std::string_view digits = list.substr(0, list.find(','));
    list.remove_prefix(std::min(digits.size() + 1, list.size()));
    return from_base64(name, digits);
  });
}

std::shared_ptr<const MediaSource> MediaLoader::from_frames(const openai::MediaPart& part,
                                                            int total,
                                                            const OpenFrame& open_frame) {
  const std::string& name = part.name;
  constexpr int kMostFrames = 8192;
  if (total > kMostFrames) fail("{}: a list may hold {} frames, not {}", name, kMostFrames, total);
  const int count = std::min(total, options_.options.num_frames.value_or(total));
  if (count < total) {
    options_.warnings.push_back(
        fmt::format("{}: only the first {} of its {} frames are used "
                    "(media_io_kwargs.video.num_frames sets the cap)",
                    name, count, total));
  }
  std::vector<std::shared_ptr<const ByteSource>> sources;
  sources.reserve(count);
  for (int i = 0; i < count; ++i) {
    sources.push_back(stoppable(open_frame(i, fmt::format("{}, frame {}", name, i)), stop_));
  }
  const bool is_mislabelled = total == 1 && !find_image_format(*sources.front());
  if (is_mislabelled) return media_of_file(std::move(sources.front()));
  FrameList frames =
      time_frames(name, count, total, options_.timing, part.options.over(options_.options));
  frames.frames = std::move(sources);
  return media_of_frames(name, std::move(frames));
}

std::shared_ptr<const ByteSource> MediaLoader::from_file(const std::string& name,
                                                         const std::string& url) {
  if (!access_.local_folder) {
    fail({.kind = ErrorKind::kUnavailable,
          .subject = name,
          .cause = "file: URLs are not allowed",
          .remedies = {{"name their folder in", "allowed_local_media_path"}}});
  }
  const std::optional<std::string> path = local_path_of(url);
  if (!path) fail("{}: its URL is not of the form file:///path", name);

  // One answer for all that is not a file in there, so that none tells what exists elsewhere.
  std::error_code error;
  const fs::path real = fs::canonical(*path, error);
  const fs::path& folder = *access_.local_folder;
  if (error || std::ranges::mismatch(folder, real).in1 != folder.end()) {
    fail({.kind = ErrorKind::kUnavailable,
          .subject = name,
          .option = "allowed_local_media_path",
          .cause = "holds no " + *path});
  }
  local_files_.push_back(real);
  try {
    return open_source(real, name);
  } catch (const Error& cause) {
    fail(about(name, cause.diagnostic()));
  }
}

void MediaLoader::check_fits(std::int64_t bytes) const {
  if (bytes > most_bytes_) {
    fail({.kind = ErrorKind::kTooLarge,
          .cause = fmt::format("the request's media is larger than the {} that there is for it",
                               format_bytes(most_bytes_)),
          .remedies = {{"raise", "max_request_size"}}});
  }
}

void MediaLoader::hold_in_all(std::int64_t bytes) {
  check_fits(bytes);
  if (!lease_.try_grow_to(bytes)) {
    fail({.kind = ErrorKind::kBusy, .cause = "there is no room for its media now"});
  }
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
    check_fits(held + bytes);
  };
  const auto make_room = [&](std::int64_t bytes) { hold_in_all(held + bytes); };
  std::string bytes;
  try {
    bytes =
        download(url, {access_.addresses, access_.download_timeout, stop_, check_size, make_room});
  } catch (const Error& error) {
    Diagnostic diagnostic = about(name, error.diagnostic());
    // A failure of the transfer itself says nothing about the media, unlike a refusal of its size.
    if (diagnostic.kind == ErrorKind::kInvalid) diagnostic.kind = ErrorKind::kUnavailable;
    fail(std::move(diagnostic));
  }
  return source_of_bytes(name, std::move(bytes));
}

}  // namespace stillframe::service
