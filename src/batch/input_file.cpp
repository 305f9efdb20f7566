#include "batch/input_file.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <unordered_map>

#include "base/error.h"

namespace stillframe::batch {
namespace {

/// Strips white space and a byte-order mark, which any line may have if files were concatenated.
std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kBlank = " \t\r";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  line.remove_prefix(std::min(line.find_first_not_of(kBlank), line.size()));
  return line.substr(0, line.find_last_not_of(kBlank) + 1);
}

/// Refuses a file in the wrong format, in which every line would fail with a misleading error.
void check_first_line(const std::filesystem::path& path, std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("{}: is UTF-16; save it as UTF-8", path.string());
  }
  if (text.starts_with('[')) {
    fail("{}: is a JSON list, and must have one request to a line; jq -c '.[]' converts it",
         path.string());
  }
  if (text == "{") {
    fail("{}: spreads a request over many lines, and must have one to a line; jq -c . converts it",
         path.string());
  }
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, const Digest& settings,
                     std::int64_t longest_line)
    : file_(path) {
  std::unordered_map<Digest, int, Digest::Hash> repeats;
  std::ifstream stream(path, std::ios::binary);
  std::int64_t offset = 0;
  for (int number = 1; offset < file_.size(); ++number, offset += stream.gcount()) {
    // A line is measured before it is read, since it may not fit in memory.
    stream.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    if (stream.gcount() == 0) fail("{}: cannot be read", path.string());
    InputLine line{number, offset, stream.gcount() - (stream.eof() ? 0 : 1), {}};
    Hasher hasher;
    if (line.length <= longest_line) {
      const std::string whole = read(line);
      const std::string_view text = trimmed(whole);
      if (text.empty()) continue;
      if (lines_.empty()) check_first_line(path, text);
      line.offset += text.data() - whole.data();
      line.length = std::ssize(text);
      line.mentions_uuid = text.find(R"("uuid")") != std::string_view::npos;
      hasher.add(settings).add_text(text);
    }
    const Digest digest = hasher.finish();
    line.key = fmt::format("{:.32}-{}", digest.hex(), repeats[digest]++);
    lines_.push_back(std::move(line));
  }
  if (lines_.empty()) fail("{}: holds no requests", path.string());
}

std::string InputFile::read(const InputLine& line) const {
  std::string text(line.length, '\0');
  text.resize(file_.read(line.offset, std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace stillframe::batch
