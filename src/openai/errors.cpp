#include "openai/errors.h"

#include "openai/json.h"

namespace stillframe::openai {
namespace {

std::string_view type_of(int status) {
  switch (status) {
    case kUnauthorized:
      return "AuthenticationError";
    case kForbidden:
      return "PermissionDeniedError";
    case kNotFound:
      return "NotFoundError";
    case kTooManyRequests:
      return "RateLimitError";
    case kInternalError:
      return "InternalServerError";
    case kUnavailable:
      return "ServiceUnavailableError";
    default:
      return "BadRequestError";
  }
}

}  // namespace

std::string error_json(int status, std::string_view message) {
  return dump(
      {{"error",
        {{"message", message}, {"type", type_of(status)}, {"param", nullptr}, {"code", status}}}});
}

std::string with_field_names(std::string advice) {
  using Renaming = std::pair<std::string_view, std::string_view>;
  for (const auto& [flag, field] : {Renaming{"--num-frames", "media_io_kwargs.video.num_frames"},
                                    {"--mm-processor-kwargs", "mm_processor_kwargs"},
                                    {"raise --", "raise the server's --"}}) {
    for (std::size_t at = 0; (at = advice.find(flag, at)) != std::string::npos;
         at += field.size()) {
      advice.replace(at, flag.size(), field);
    }
  }
  return advice;
}

}  // namespace stillframe::openai
