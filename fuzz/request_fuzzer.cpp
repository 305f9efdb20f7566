// The input is the body of a request, which every endpoint gets.

#include <cmath>
#include <string>

#include "base/base64.h"
#include "checkpoint/json.h"
#include "engine/answer/sampler.h"
#include "openai/errors.h"
#include "openai/requests.h"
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

void check_chat(const openai::Chat& chat) {
  for (const openai::ChatMessage& message : chat.messages) {
    expect(!message.content.empty(), "a part in every message");
    for (const auto& part : message.content) {
      const auto* media = std::get_if<openai::MediaPart>(&part);
      if (media == nullptr) continue;
      expect(media->name.starts_with("messages[") && (!media->urls.empty() || media->uuid),
             "media with a name, and a way to find it");
      for (const std::string& url : media->urls) check_base64(url);
    }
  }
}

/// What the engine takes for granted.
void check_request(const openai::Request& request, const openai::Defaults& defaults) {
  const SamplingOptions& sampling = request.sampling;
  expect(request.choices >= 1 && request.choices <= 256, "a bounded number of answers");
  expect(sampling.max_tokens.value_or(1) >= 1, "room for an answer");
  expect(sampling.top_logprobs >= 0 && sampling.top_logprobs <= defaults.max_logprobs,
         "no more log-probabilities than the server allows");
  const MediaOptions& media = request.media.options;
  for (const double rate : {media.video_pruning.rate, media.image_pruning.rate}) {
    expect(rate >= 0 && rate < 1, "a pruning rate that leaves something");
  }
  expect(media.fps.value_or(1) > 0 && media.num_frames.value_or(1) > 0, "frames to sample");
  if (const auto* chat = std::get_if<openai::Chat>(&request.prompt)) check_chat(*chat);
  check_sampling_options(sampling, /*vocabulary=*/1000);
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
    body = {parse_json_object(input, "the request"), ""};
  } catch (const Error& error) {
    check_refusal(error, "the request: ");
    return check_reply(error);
  }
  openai::uuids_sent(body);  // It must take any body at all.
  const openai::Defaults defaults;
  for (const Endpoint endpoint :
       {Endpoint::kChat, Endpoint::kCompletions, Endpoint::kTokenize, Endpoint::kDetokenize}) {
    try {
      check_request(openai::parse_request(endpoint, body, defaults), defaults);
    } catch (const Error& error) {
      check_reply(error);
    }
  }
}

}  // namespace stillframe::fuzz
