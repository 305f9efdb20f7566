// The input is the body of a request, which every endpoint gets.

#include <cmath>
#include <string>

#include "base/base64.h"
#include "checkpoint/json.h"
#include "engine/prompt/media_input.h"
#include "openai/answer_form.h"
#include "openai/errors.h"
#include "openai/messages.h"
#include "openai/requests.h"
#include "options/checks.h"
#include "support.h"

namespace stillframe::fuzz {
namespace {

using openai::Endpoint;

void check_base64(std::string_view url) {
  expect(decode_base64(encode_base64(url), "data") == url, "bytes back from their base64");
  try {
    const std::string_view digits = url.substr(url.find(',') + 1);
    expect(4 * decode_base64(digits, "data").size() <= 3 * digits.size(), "no bytes from nowhere");
  } catch (const Error& error) {
    check_refusal(error, "data: ");
  }
}

void check_messages(const std::vector<Message>& messages) {
  for (const Message& message : messages) {
    expect(!message.content.empty(), "a part in every message");
    for (const MessagePart& part : message.content) {
      const auto* media = std::get_if<Media>(&part);
      if (media == nullptr) continue;
      const MediaLink& link = *link_of(*media);
      expect(!media->name.empty() && (!link.urls.empty() || link.uuid),
             "media with a name, and a way to find it");
      for (const std::string& url : link.urls) check_base64(url);
    }
  }
}

/// What the engine takes for granted.
void check_request(const Request& request, const openai::Defaults& defaults) {
  const SamplingOptions& sampling = request.sampling;
  expect(request.n >= 1 && request.n <= 256, "a bounded number of answers");
  expect(sampling.max_tokens.value_or(1) >= 1, "room for an answer");
  expect(sampling.top_logprobs >= 0 && sampling.top_logprobs <= defaults.max_logprobs,
         "no more log-probabilities than the server allows");
  const MediaOptions& media = request.media;
  for (const double rate : {media.video_pruning.rate, media.image_pruning.rate}) {
    expect(rate >= 0 && rate < 1, "a pruning rate that leaves something");
  }
  expect(media.fps.value_or(1) > 0 && media.num_frames.value_or(1) > 0, "frames to sample");
  check_messages(request.messages);
  options::check(sampling, /*vocabulary_size=*/1000);
}

/// A refusal may quote any bytes of the request.
void check_reply(const Error& error) {
  const std::string reply = openai::error_json(400, error.diagnostic());
  expect(nlohmann::json::accept(reply), "a refusal that is JSON");
}

}  // namespace

void test_input(std::string_view input) {
  Config body;
  try {
    body = openai::parse_body(input);
  } catch (const Error& error) {
    check_refusal(error, "the request: ");
    return check_reply(error);
  }
  openai::uuids_sent(body);  // It must take any body at all.
  const openai::Defaults defaults;
  for (const Endpoint endpoint : {Endpoint::kChat, Endpoint::kResponses, Endpoint::kCompletions,
                                  Endpoint::kTokenize, Endpoint::kDetokenize}) {
    try {
      check_request(openai::parse_request(endpoint, body, defaults).request, defaults);
    } catch (const Error& error) {
      check_reply(error);
    }
  }
}

}  // namespace stillframe::fuzz
