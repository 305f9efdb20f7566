#pragma once

#include <ctime>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/answer/answer.h"
#include "openai/requests.h"
#include "stillframe/processor.h"

namespace stillframe::openai {

/// 32 hexadecimal digits.
std::string random_id();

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

/// Writes the response to one request: whole, or as the chunks of a stream.
class Response {
 public:
  explicit Response(ResponseOptions options);

  std::string whole(std::span<const Completion> completions) const;

  /// Returns the chunks to send for one new token. The very last chunk has the "stillframe" field.
  std::vector<std::string> chunks(int choice, const AnswerStep& step, const Completion& so_far);

 private:
  ResponseOptions options_;
  std::time_t created_ = std::time(nullptr);
  // The state of a stream.
  int unfinished_;
  Usage usage_;
  std::string report_;  // The first choice's "stillframe" field, which waits for the last chunk.
};

/// The output of `inspect --json`: a `media_json` entry, with the prompt's length and the warnings.
std::string inspection_json(const Inspection& inspection);

}  // namespace stillframe::openai
