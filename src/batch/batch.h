#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <stop_token>
#include <string_view>

#include "batch/input_file.h"
#include "batch/output_file.h"
#include "batch/uuid_index.h"
#include "service/call.h"

namespace stillframe::batch {

inline constexpr ResultShape kBatchResults{.start = R"({"id":"batch-)",
                                           .input_key = "custom_id",
                                           .output_key = "response",
                                           .whose = "a batch's"};

struct BatchOptions {
  Digest model;  ///< See `Provenance::model`.
  /// A result of format version 1 has no digest of the model, and is kept only if all of these
  /// files are older than it.
  std::vector<std::filesystem::path> model_files;
  int lines_at_once;
};

/// Brings an output file up to date with its input. Its callbacks are called one at a time.
class Batch {
 public:
  Batch(service::Service& service, const InputFile& input, OutputFile& output,
        BatchOptions options);

  /// Rejects each earlier result that a fresh run would not give: its model or its media has
  /// changed. One whose media cannot be reached now is kept, and is passed to `on_unchecked`.
  void check_earlier_results(
      const std::function<void(const InputLine&, const service::Outcome&)>& on_unchecked);

  /// Answers these lines. A bad one fails alone.
  void answer(std::span<const InputLine> lines,
              const std::function<void(const InputLine&, const service::Outcome&)>& on_result);

 private:
  /// What is done with a line once its media is loaded.
  using LastStep = std::function<service::Outcome(service::Call&, openai::ApiRequest&)>;

  struct Envelope {
    openai::Endpoint endpoint;
    std::string body;
    MemoryBudget::Lease lease;
  };

  void for_each(std::span<const InputLine> lines,
                const std::function<void(const InputLine&)>& work);
  /// Sets `custom_id` as soon as that is read, so that a refusal can have it too.
  service::Outcome run(const InputLine& line, std::optional<std::string>& custom_id,
                       const LastStep& last_step);
  Envelope read_envelope(const InputLine& line, std::optional<std::string>& custom_id);
  void resolve_uuids(const InputLine& line, Request& request, service::Call& call) const;
  bool has_newer(std::span<const std::filesystem::path> files) const;

  service::Service& service_;
  const InputFile& input_;
  OutputFile& output_;
  BatchOptions options_;
  UuidIndex uuids_;
  std::mutex callback_mutex_;
  std::stop_source stop_;
};

}  // namespace stillframe::batch
