#include "cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <filesystem>

#include "base/unlinked_file.h"
#include "engine/prompt/media_input.h"
#include "media/limits.h"
#include "media/source.h"
#include "net/download.h"
#include "net/url.h"

namespace stillframe::cli {
namespace {

namespace fs = std::filesystem;

bool has_media_extension(const fs::path& path) {
  // clang-format off
  constexpr auto kExtensions = std::to_array<std::string_view>({
      ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg",
      ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv",
      ".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif",
      ".tiff", ".webp"});
  // clang-format on
  std::string extension = path.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(kExtensions, extension) > 0;
}

std::vector<std::string> list_media(const fs::path& folder, Console& console) try {
  std::vector<std::string> files;
  int others = 0;
  const auto options = fs::directory_options::skip_permission_denied;
  for (auto entry = fs::recursive_directory_iterator(folder, options); entry != fs::end(entry);
       ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; entry->is_directory(ignored)) {
      // A link is not followed, since it may lead in a circle.
      if (!entry->is_symlink() && access(path.c_str(), R_OK) == 0) continue;
      console.note(fmt::format("warning: {}: is left out, as it {}", path.string(),
                               entry->is_symlink() ? "is a link; name it too" : "cannot be read"));
    } else if (has_media_extension(path)) {
      files.push_back(path);
    } else {
      ++others;
    }
  }
  if (files.empty()) fail("{}: holds no videos or images", folder.string());
  if (others > 0) {
    console.note(
        fmt::format("note: {}: {} file(s) have no extension of a video or an image, and "
                    "are left out",
                    folder.string(), others));
  }
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  fail("{}: cannot be listed: {}", folder.string(), error.code().message());
}

std::shared_ptr<const ByteSource> download(const std::string& url, Console& console) {
  std::signal(SIGPIPE, SIG_IGN);  // TLS may write to the socket after its peer has gone.
  const std::string name = net::shown_name(url);
  const UnlinkedFile copy("it");  // Each error gets the name in front of it, below.
  const ProgressCallback on_progress = console.progress_listener();
  std::int64_t received = 0;
  const auto receive = [&](std::int64_t offset, std::string_view bytes, std::int64_t size) {
    check_byte_limit("it", size, kMaxFileBytes, "a file");
    copy.write(offset, bytes);
    received = offset + std::ssize(bytes);
    if (on_progress) on_progress({Progress::Stage::kDownload, name, received, size});
  };
  try {
    net::download(url, {.rules = nullptr, .timeout = {}, .stop = {}, .receive = receive});
    if (received == 0) fail("is empty");
  } catch (const Error& error) {
    Diagnostic diagnostic = about(name, error.diagnostic());
    diagnostic.kind = ErrorKind::kUnavailable;
    fail(std::move(diagnostic));
  }
  return open_source(copy.path(), name);
}

}  // namespace

void refuse_url(const std::string& word, std::string_view wanted) {
  if (net::is_url(word)) fail("{}: is not {}", net::shown_name(word), wanted);
}

Media part_named(const std::string& word, Console& console) {
  if (net::is_url(word) && net::is_http(word)) {
    return media_of(open_encoded(download(word, console), {}, {}));
  }
  refuse_url(word, "a file or an http URL; `stillframe watch` takes a stream");
  if (std::error_code ignored; fs::is_directory(word, ignored)) {
    fail("{}: is a folder, not a file; `ask --each` takes the files in it", word);
  }
  return {MediaFile{word == "-" ? kStandardInput : word}};
}

Media open_named(const std::string& word, const MediaOptions& options, Console& console) {
  const PipeOptions pipe{.end = options.end, .track = options.video_track};
  return media_of(open_part(part_named(word, console), "", pipe).media);
}

std::vector<std::string> with_folders_listed(std::span<const std::string> words, Console& console) {
  std::vector<std::string> files;
  for (const std::string& word : words) {
    if (std::error_code ignored; fs::is_directory(word, ignored)) {
      std::ranges::move(list_media(word, console), std::back_inserter(files));
    } else {
      files.push_back(word);
    }
  }
  return files;
}

Request request_of(const Settings& settings, std::vector<MessagePart> parts, std::string question) {
  Request request{.media = settings.media, .sampling = settings.sampling};
  if (settings.command.system) request.messages.push_back({"system", {*settings.command.system}});
  parts.emplace_back(std::move(question));
  request.messages.push_back({"user", std::move(parts)});
  return request;
}

}  // namespace stillframe::cli
