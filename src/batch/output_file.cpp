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

}  // namespace

OutputFile::OutputFile(const fs::path& path, std::span<const InputLine> lines) : lines_(lines) {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    fail("{}: must be a regular file, since a run resumes from it", path.string());
  }
  path_ = fs::weakly_canonical(fs::absolute(path));
  file_ = open_locked(path_);
  read_earlier_results();
  put_in_order();
}

void OutputFile::read_earlier_results() {
  std::unordered_set<std::string_view> wanted;
  for (const InputLine& line : lines_) wanted.insert(line.key);

  const fs::path aside = path_.string() + ".old";
  std::optional<WritableFile> others;
  std::ifstream stream(path_, std::ios::binary);
  std::int64_t offset = 0;
  for (std::string text; std::getline(stream, text); offset += std::ssize(text) + 1) {
    const Json result = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (text.starts_with(kLineStart) || kLineStart.starts_with(text)) {
      // A line that a kill cut off is lost already, and a failure is worth another try.
      if (!result.is_object() || !result.value("error", Json()).is_null()) continue;
      const std::string key = result.value(Json::json_pointer("/stillframe/key"), "");
      if (wanted.contains(key) && places_.try_emplace(key, offset, std::ssize(text)).second)
        continue;
    }
    if (!others) others.emplace(set_aside_.emplace(aside));
    others->write(static_cast<std::int64_t>(fs::file_size(aside)), text + "\n");
  }
  if (others) others->sync();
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
    std::string text(place.length + 1, '\n');
    old.read(place.offset, std::as_writable_bytes(std::span(text).first(place.length)));
    ordered->write(place.offset = size_, text);
    size_ += std::ssize(text);
  }
  ordered->sync();
  fs::rename(draft, path_);
  file_ = std::move(ordered);
}

}  // namespace stillframe::batch
