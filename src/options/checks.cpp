#include "options/checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "options/table.h"
#include "prune/registry.h"

namespace stillframe::options {
namespace {

void check_ranges(const Table& table) {
  for (const Option& option : table) option.check();
}

void check_method(const PruningOptions& pruning, MediaKind kind) {
  if (!pruning.method || find_method(*pruning.method, kind)) return;
  fail_option(fmt::format("{}_pruning_method", name_of(kind)), "'{}' is not known; choose from {}",
              *pruning.method, fmt::join(pruner_names(kind), ", "));
}

}  // namespace

void check(MediaOptions media) {
  check_ranges(options_of(media));
  if (media.start && media.end && *media.end <= *media.start) {
    fail_option("end", "({:g} s) must be after the start ({:g} s)", *media.end, *media.start);
  }
  const auto least = media.min_pixels ? media.min_pixels : media.shortest_edge;
  const auto most = media.max_pixels ? media.max_pixels : media.longest_edge;
  if (least && most && least > most) {
    fail({.option = media.min_pixels ? "min_pixels" : "shortest_edge",
          .cause = fmt::format("({}) is above the upper limit ({})", *least, *most),
          .remedies = {{"lower it"}, {"raise", media.max_pixels ? "max_pixels" : "longest_edge"}}});
  }
  check_method(media.video_pruning, MediaKind::kVideo);
  check_method(media.image_pruning, MediaKind::kImage);
}

void check(const StructuredOutputs& form) {
  const std::array given{form.json.has_value(), !form.choice.empty(), form.regex.has_value(),
                         form.grammar.has_value()};
  if (std::ranges::count(given, true) <= 1) return;
  fail({.cause = "an answer can have only one form: a schema, choices, a regular expression or a "
                 "grammar",
        .part = "structured_outputs"});
}

void check(SamplingOptions sampling, int vocabulary_size) {
  check(sampling.structured_outputs);
  check_ranges(options_of(sampling));
  if (sampling.max_tokens && sampling.min_tokens > *sampling.max_tokens) {
    fail({.option = "min_tokens",
          .cause = fmt::format("({}) is above the answer's limit ({})", sampling.min_tokens,
                               *sampling.max_tokens),
          .remedies = {{"lower it"}, {"raise", "max_tokens"}}});
  }
  const auto check_token = [&](std::string_view option, int token) {
    if (token >= 0 && token < vocabulary_size) return;
    fail_option(option, "must hold token ids below {}, not {}", vocabulary_size, token);
  };
  for (const int token : sampling.stop_token_ids) check_token("stop_token_ids", token);
  for (const auto& [token, bias] : sampling.logit_bias) {
    check_token("logit_bias", token);
    if (!(std::abs(bias) <= 100))
      fail_option("logit_bias", "must be from -100 to 100, not {}", bias);
  }
  if (std::ranges::count(sampling.stop, "") > 0)
    fail_option("stop", "must not hold an empty string");
}

void check(EngineOptions engine) { check_ranges(options_of(engine)); }

void check(WatchOptions watch) {
  check_ranges(options_of(watch));
  // A watch cannot look at more frames than a source has, so this is no real limit.
  constexpr double kHighestFps = 1000;
  if (!(watch.fps > 0 && watch.fps <= kHighestFps)) {
    fail_option("fps", "must be above 0 and at most {} in a watch, not {}", kHighestFps, watch.fps);
  }
  check(MediaOptions{.start = watch.start, .end = watch.end, .video_track = watch.video_track});
  constexpr std::size_t kMostQuestions = 32;
  if (watch.when.size() > kMostQuestions) {
    fail_option("when", "may hold {} questions at most, not {}", kMostQuestions, watch.when.size());
  }
  const auto is_blank = [](const std::string& text) {
    return text.find_first_not_of(" \t\r\n") == std::string::npos;
  };
  for (const std::string& question : watch.when) {
    if (is_blank(question)) fail_option("when", "must not hold an empty question");
    if (std::ranges::count(watch.when, question) > 1) {
      fail_option("when", "holds this question twice: {:.100}", question);
    }
  }
  if (watch.describe && is_blank(*watch.describe)) fail_option("describe", "must not be empty");
  if (!watch.describe && !watch.sampling.structured_outputs.empty()) {
    fail_option("describe", "is needed, since a schema or a choice is the form of a description");
  }
}

}  // namespace stillframe::options
