#include "batch/output_file.h"

#include <fstream>
#include <unordered_set>

#include "openai/errors.h"
#include "openai/json.h"

namespace stillframe::batch {
namespace {

namespace fs = std::filesystem;
using openai::Json;

constexpr std::string_view kLineStart = R"({"id":"batch-)";

std::unique_ptr<WritableFile> open_locked(const fs::path& path) {
  auto file = std::make_unique<WritableFile>(path);
  if (!file->try_lock()) fail("{}: another run is writing to it", path.string());
  return file;
}

/// Nothing unless it is one of our results.
std::optional<std::string> key_of(const Json& result) {
  const Json::json_pointer place("/stillframe/key");
  if (!result.contains(place) || !result[place].is_string()) return std::nullopt;
  return result[place];
}

/// With a line break.
std::string read_line(const File& file, std::int64_t offset, std::int64_t length) {
  std::string text(length + 1, '\n');
  file.read(offset, std::as_writable_bytes(std::span(text).first(length)));
  return text;
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, std::span<const InputLine> lines) : lines_(lines) {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    fail("{}: must be a regular file, since a run resumes from it", path.string());
  }
  path_ = fs::weakly_canonical(fs::absolute(path));
  file_ = open_locked(path_);
  read_earlier_results();
}

void OutputFile::read_earlier_results() {
  std::unordered_set<std::string_view> wanted;
  for (const InputLine& line : lines_) wanted.insert(line.key);

  std::ifstream stream(path_, std::ios::binary);
  std::int64_t offset = 0;
  for (std::string text; std::getline(stream, text); offset += std::ssize(text) + 1) {
    const Json result = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    const bool was_cut_off = result.is_discarded() && stream.eof() &&
                             (text.starts_with(kLineStart) || kLineStart.starts_with(text));
    const std::optional<std::string> key = key_of(result);
    // A failure is worth another try.
    if (text.empty() || was_cut_off || (key && !result.value("error", Json()).is_null())) continue;
    const Place place{offset, std::ssize(text)};
    if (!key || !wanted.contains(*key) || !places_.emplace(*key, place).second)
      others_.push_back(place);
  }
}

std::optional<fs::path> OutputFile::clear_others() {
  std::optional<fs::path> aside;
  if (!others_.empty()) {
    const File old(path_);
    const WritableFile file(aside.emplace(path_.string() + ".old"));
    for (const auto [offset, length] : std::exchange(others_, {})) {
      file.write(static_cast<std::int64_t>(fs::file_size(*aside)), read_line(old, offset, length));
    }
    file.sync();
  }
  put_in_order();
  return aside;
}

bool OutputFile::has(const InputLine& line) const {
  const std::scoped_lock lock(mutex_);
  return places_.contains(line.key);
}

void OutputFile::add(const InputLine& line, const std::optional<std::string>& custom_id,
                     const service::Outcome& outcome) {
  const bool is_ok = outcome.status == openai::kOk;
  const Json body = Json::parse(outcome.body);
  const std::string text =
      openai::dump({{"id", "batch-" + outcome.id},
                    {"custom_id", custom_id ? Json(*custom_id) : Json()},
                    {"response",
                     {{"status_code", outcome.status},
                      {"request_id", outcome.id},
                      {"body", is_ok ? body : Json()}}},
                    {"error", is_ok ? Json() : body.at("error")},
                    {"stillframe", {{"line", line.number}, {"key", line.key}}}});

  const std::scoped_lock lock(mutex_);
  file_->write(size_, text + "\n");
  file_->sync();
  places_[line.key] = {size_, std::ssize(text)};
  size_ += std::ssize(text) + 1;
}

void OutputFile::put_in_order() {
  const std::scoped_lock lock(mutex_);
  // Beside it and then in its place, so that a kill at any moment leaves a whole file.
  const fs::path draft = path_.string() + ".stillframe-draft";
  fs::remove(draft);
  std::unique_ptr<WritableFile> ordered = open_locked(draft);
  fs::permissions(draft, fs::status(path_).permissions());
  const File old(path_);
  size_ = 0;
  for (const InputLine& line : lines_) {
    const auto found = places_.find(line.key);
    if (found == places_.end()) continue;
    Place& place = found->second;
    const std::string text = read_line(old, place.offset, place.length);
    ordered->write(place.offset = size_, text);
    size_ += std::ssize(text);
  }
  ordered->sync();
  fs::rename(draft, path_);
  file_ = std::move(ordered);
}

}  // namespace stillframe::batch
