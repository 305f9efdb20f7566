#pragma once

#include <ctime>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "openai/requests.h"
#include "openai/response_writer.h"

namespace stillframe::openai {

/// What a response may repeat of one prompt.
struct PromptEcho {
  std::string text{};  ///< Goes before each of its answers, if `echo` is set.
  std::vector<int> token_ids{};
};

struct ResponseOptions {
  std::string id;  ///< Without the endpoint's prefix.
  std::string model;
  Format format{};
  int choices = 1;  ///< The number of answers to each prompt.
  std::vector<PromptEcho> prompts{{}};
};

struct Usage {
  int prompt_tokens = 0;
  int cached_tokens = 0;
  int completion_tokens = 0;
};

/// The responses of /v1/chat/completions and /v1/completions.
class CompletionWriter final : public ResponseWriter {
 public:
  explicit CompletionWriter(ResponseOptions options);

  std::string whole(std::span<const Completion> completions) const override;
  /// The last chunk has the "stillframe" field.
  std::vector<Event> events(int choice, const AnswerStep& step, const Completion& so_far) override;
  std::vector<Event> failure_events(const std::string& error) override;

 private:
  ResponseOptions options_;
  std::time_t created_ = std::time(nullptr);
  // The state of a stream.
  int unfinished_;
  Usage usage_;
  std::string report_;  // The first choice's "stillframe" field, which waits for the last chunk.
};

}  // namespace stillframe::openai
