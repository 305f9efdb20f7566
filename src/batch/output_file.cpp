#include "batch/output_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <unordered_set>

#include "base/error.h"
#include "base/file.h"

namespace stillframe::batch {
namespace {

namespace fs = std::filesystem;
using openai::Json;

constexpr int kFormatVersion = 2;

std::unique_ptr<WritableFile> open_locked(const fs::path& path, fs::perms permissions) {
  auto file = std::make_unique<WritableFile>(path, permissions);
  if (!file->try_lock()) fail("{}: another run is writing to it", path.string());
  return file;
}

/// The file's ctime: when its content or its name last changed. Unlike the mtime, no tool can set
/// it back.
std::chrono::nanoseconds changed_at(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::chrono::nanoseconds::max();
  return std::chrono::seconds(status.st_ctim.tv_sec) +
         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
}

/// A text that we keep in a result's "stillframe" field. Empty if it has none.
std::string own_field(const Json& result, const std::string& name) {
  const Json::json_pointer place("/stillframe/" + name);
  return result.contains(place) && result[place].is_string() ? result[place] : "";
}

void record(Json& result, const Provenance& provenance) {
  result["stillframe"].update(
      {{"version", kFormatVersion}, {"model", provenance.model}, {"media", provenance.media}});
}

/// Returns the line with a line break at its end.
std::string read_line(const File& file, std::int64_t offset, std::int64_t length) {
  std::string text(length + 1, '\n');
  file.read(offset, std::as_writable_bytes(std::span(text).first(length)));
  return text;
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, std::vector<std::string> keys,
                       const ResultShape& shape)
    : keys_(std::move(keys)) {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    fail("{}: must be a regular file, since a run resumes from it", path.string());
  }
  path_ = fs::weakly_canonical(fs::absolute(path));
  file_ = open_locked(path_, WritableFile::kUsualPermissions);
  written_at_ = changed_at(path_);
  read_earlier_results(shape);
}

void OutputFile::read_earlier_results(const ResultShape& shape) {
  const std::unordered_set<std::string_view> wanted(keys_.begin(), keys_.end());
  const auto refuse = [&] {
    fail("{}: holds something other than {} results, and would be lost", path_.string(),
         shape.whose);
  };

  // The first byte rules out most other files, so a video that is named by mistake is not read
  // through in search of a line break.
  std::ifstream stream(path_, std::ios::binary);
  constexpr int kByteOrderMarkStart = 0xEF;
  const int first = (stream >> std::ws).peek();
  if (first != '{' && first != kByteOrderMarkStart && first != EOF) refuse();
  stream.clear();
  stream.seekg(0);

  bool has_results = false;
  std::int64_t offset = 0;
  for (std::string text; std::getline(stream, text); offset += std::ssize(text) + 1) {
    const Json result = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    const bool is_blank = text.find_first_not_of(" \t\r") == std::string::npos;
    const bool was_cut_off = result.is_discarded() && stream.eof() &&
                             (text.starts_with(shape.start) || shape.start.starts_with(text));
    has_results =
        has_results || (result.contains(shape.input_key) && result.contains(shape.output_key));
    const std::string key = own_field(result, "key");
    const bool has_failed = !key.empty() && !result.value("error", Json()).is_null();
    if (is_blank || was_cut_off || has_failed) continue;  // A failure is worth another try.
    const Result found{.place = {offset, std::ssize(text)},
                       .provenance = {own_field(result, "model"), own_field(result, "media")}};
    if (!wanted.contains(key) || !results_.emplace(key, found).second) {
      others_.push_back(found.place);
    }
  }
  if (!has_results && !others_.empty()) refuse();
}

std::optional<Provenance> OutputFile::provenance_of(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = results_.find(key);
  return found == results_.end() ? std::nullopt : std::optional(found->second.provenance);
}

bool OutputFile::is_newer(const fs::path& file) const { return changed_at(file) > written_at_; }

void OutputFile::confirm(const std::string& key, const Provenance& provenance) {
  const std::scoped_lock lock(mutex_);
  Result& result = results_.at(key);
  result.is_recorded = std::exchange(result.provenance, provenance) == provenance;
}

void OutputFile::reject(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  others_.push_back(results_.extract(key).mapped().place);
}

void OutputFile::add(const std::string& key, Json result, const Provenance& provenance) {
  result["stillframe"]["key"] = key;
  record(result, provenance);
  const std::string text = openai::dump(result);

  const std::scoped_lock lock(mutex_);
  file_->write(size_, text + "\n");
  file_->sync();
  results_[key] = {{size_, std::ssize(text)}, provenance};
  size_ += std::ssize(text) + 1;
}

bool OutputFile::clear_others() {
  const bool has_others = !others_.empty();
  if (has_others) {
    const File old(path_);
    const fs::perms allowed = fs::status(path_).permissions();
    const WritableFile aside(aside_path(), allowed);
    fs::permissions(aside_path(), ~allowed, fs::perm_options::remove);  // It may be an older file.
    std::ranges::sort(others_, {}, &Place::offset);
    for (const auto [offset, length] : std::exchange(others_, {})) {
      const auto end = static_cast<std::int64_t>(fs::file_size(aside_path()));
      aside.write(end, read_line(old, offset, length));
    }
    aside.sync();
  }
  put_in_order();
  return has_others;
}

void OutputFile::put_in_order() {
  const std::scoped_lock lock(mutex_);
  // A draft is written and then renamed, so that a kill at any moment leaves a whole file.
  const fs::path draft = path_.string() + ".stillframe-draft";
  fs::remove(draft);
  std::unique_ptr<WritableFile> ordered = open_locked(draft, fs::perms::owner_all);
  fs::permissions(draft, fs::status(path_).permissions());
  const File old(path_);
  size_ = 0;
  for (const std::string& key : keys_) {
    const auto found = results_.find(key);
    if (found == results_.end()) continue;
    auto& [place, provenance, is_recorded] = found->second;
    std::string text = read_line(old, place.offset, place.length);
    if (!std::exchange(is_recorded, true)) {
      Json result = Json::parse(text);
      // This marks a result of format version 1, so that a reader can still tell it from fresh
      // ones.
      if (!result["stillframe"].contains("version")) result["stillframe"]["migrated_from"] = 1;
      record(result, provenance);
      text = openai::dump(result) + "\n";
    }
    ordered->write(size_, text);
    place = {size_, std::ssize(text) - 1};
    size_ += std::ssize(text);
  }
  ordered->sync();
  fs::rename(draft, path_);
  file_ = std::move(ordered);
}

}  // namespace stillframe::batch
