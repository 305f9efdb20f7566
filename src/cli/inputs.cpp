#include "cli/inputs.h"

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
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      has_media_extension(entry->path()) ? files.push_back(entry->path()) : void(++others);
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
  const UnlinkedFile copy("it");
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
  return (scheme == "http" || scheme == "https") && word.substr(scheme.size()).starts_with("://");
}

std::string shown_name(const std::string& word) {
  if (!is_url(word)) return word;
  std::string url = word.substr(0, word.find_first_of("?#"));
  const std::size_t host = url.find("://") + 3;
  const std::size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos ? url : url.erase(host, at + 1 - host);
}

Media part_named(const std::string& word, Console& console) {
  if (is_url(word)) return media_of(open_encoded(download(word, console), {}, {}));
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
