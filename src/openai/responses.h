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
  std::string text{};  ///< That its answers start with.
  std::vector<int> token_ids{};
};

struct ResponseOptions {
  std::string id;  ///< Without the endpoint's prefix.
  std::string model;
  Format format{};
  int choices = 1;  ///< To a prompt.
  std::vector<PromptEcho> prompts{{}};
  std::vector<std::string> warnings{};  ///< About the request itself.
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

  /// The chunks that one step of a choice calls for. The last chunk of all has "stillframe".
  std::vector<std::string> chunks(int choice, const AnswerStep& step, const Completion& so_far);

 private:
  ResponseOptions options_;
  std::time_t created_ = std::time(nullptr);
  // Of a stream so far.
  int unfinished_;
  Usage usage_;
  std::string report_;  // The first choice's.
};

/// One entry of "stillframe"."media", less the counts that need a run, and with its warnings.
std::string inspection_json(const Inspection& inspection);

}  // namespace stillframe::openai
