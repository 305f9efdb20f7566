#include "batch/input_file.h"

#include <fstream>
#include <unordered_map>

#include "base/error.h"

namespace stillframe::batch {

InputFile::InputFile(const std::filesystem::path& path, const Digest& settings) : file_(path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kBlank = " \t\r";
  std::unordered_map<Digest, int, Digest::Hash> repeats;
  std::ifstream stream(path, std::ios::binary);
  std::int64_t offset = 0;
  std::string line;
  for (int number = 1; std::getline(stream, line); ++number, offset += std::ssize(line) + 1) {
    if (number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      fail("{}: is UTF-16; save it as UTF-8", path.string());
    }
    const std::size_t first = line.find_first_not_of(
        kBlank, line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    if (first == std::string::npos) continue;
    const auto text =
        std::string_view(line).substr(first, line.find_last_not_of(kBlank) + 1 - first);
    const Digest digest = Hasher().add(settings).add_text(text).finish();
    lines_.push_back({number, offset + static_cast<std::int64_t>(first), std::ssize(text),
                      fmt::format("{:.32}-{}", digest.hex(), repeats[digest]++)});
  }
  if (stream.bad()) fail("{}: cannot be read", path.string());
  if (lines_.empty()) fail("{}: holds no requests", path.string());
}

std::string InputFile::read(const InputLine& line) const {
  std::string text(line.length, '\0');
  text.resize(file_.read(line.offset, std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace stillframe::batch
