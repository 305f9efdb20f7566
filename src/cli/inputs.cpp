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
#include "service/media/download.h"
#include "service/media/url.h"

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
  const std::string name = shown_name(url);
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
    service::download(url, {.rules = nullptr, .timeout = {}, .stop = {}, .receive = receive});
    if (received == 0) fail("is empty");
  } catch (const Error& error) {
    Diagnostic diagnostic = about(name, error.diagnostic());
    diagnostic.kind = ErrorKind::kUnavailable;
    fail(std::move(diagnostic));
  }
  return open_source(copy.path(), name);
}

}  // namespace

bool is_url(std::string_view word) {
  const std::string scheme = service::scheme_of(word);
  return !scheme.empty() && word.substr(scheme.size()).starts_with("://");
}

std::string without_password(const std::string& word) {
  if (!is_url(word)) return word;
  // People paste passwords with a "/" or a "#" in them. So if the host looks like "user:password",
  // all up to the last "@" goes.
  const std::size_t host = word.find("://") + 3;
  const std::size_t path = word.find_first_of("/?#", host);
  const std::size_t colon = word.find(':', host);
  const bool has_port = colon < path && word.find_first_not_of("0123456789", colon + 1) == path;
  const std::size_t at = word.rfind('@', colon < path && !has_port ? std::string::npos : path);
  return at == std::string::npos ? word : word.substr(0, host) + word.substr(at + 1);
}

std::string shown_name(const std::string& word) {
  const std::string name = without_password(word);
  return is_url(word) ? name.substr(0, name.find_first_of("?#")) : name;
}

void refuse_url(const std::string& word, std::string_view wanted) {
  if (is_url(word)) fail("{}: is not {}", shown_name(word), wanted);
}

Media part_named(const std::string& word, Console& console) {
  if (const std::string scheme = service::scheme_of(word);
      is_url(word) && (scheme == "http" || scheme == "https")) {
    return media_of(open_encoded(download(word, console), {}, {}));
  }
  refuse_url(word, "a file or an http URL; FFmpeg can pipe a stream in");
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
