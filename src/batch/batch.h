#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <stop_token>
#include <string_view>

#include "batch/input_file.h"
#include "batch/output_file.h"
#include "batch/uuid_index.h"
#include "service/service.h"

namespace stillframe::batch {

struct BatchOptions {
  Digest model;  ///< See `Provenance::model`.
  /// For results of format version 1, which are trusted only if all of these are older.
  std::vector<std::filesystem::path> model_files;
  int lines_at_once;
};

/// Brings an output file up to date with its input. Its callbacks are called one at a time.
class Batch {
 public:
  Batch(service::Service& service, const InputFile& input, OutputFile& output,
        BatchOptions options);

  /// Rejects each earlier result that a fresh run would not give: its model or its media has
  /// changed. One whose media cannot be reached now is kept, and `on_unchecked` hears why.
  void check_earlier_results(
      const std::function<void(const InputLine&, const service::Outcome&)>& on_unchecked);

  /// Answers these lines. A bad one fails alone.
  void answer(std::span<const InputLine> lines,
              const std::function<void(const InputLine&, const service::Outcome&)>& on_result);

 private:
  using OnMedia = std::function<bool(const service::LoadedMedia&)>;

  void for_each(std::span<const InputLine> lines,
                const std::function<void(const InputLine&)>& work);
  service::Outcome call(const InputLine& line, const OnMedia& on_media,
                        std::optional<std::string>& custom_id);
  service::Call read_call(const InputLine& line, std::optional<std::string>& custom_id);
  bool has_newer(std::span<const std::filesystem::path> files) const;

  service::Service& service_;
  const InputFile& input_;
  OutputFile& output_;
  BatchOptions options_;
  UuidIndex uuids_;
  std::mutex telling_;
  std::stop_source stop_;
};

}  // namespace stillframe::batch
