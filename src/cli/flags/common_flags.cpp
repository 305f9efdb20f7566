#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "base/file.h"
#include "cli/flags/checks.h"
#include "cli/flags/groups.h"
#include "cli/flags/usage_error.h"
#include "engine/prompt/media_item.h"
#include "openai/media_kwargs.h"
#include "prune/registry.h"

namespace stillframe::cli {
namespace {

std::string methods(MediaKind kind, std::string_view usual) {
  return fmt::format("{}; by default {}", fmt::join(pruner_names(kind), ", "), usual);
}

/// Applies the flags for one kind of media over what the JSON chose.
void set_pruning(const PruningOptions& flags, PruningOptions& pruning) {
  pruning.rate = flags.rate;
  if (flags.method) pruning.method = flags.method;
}

std::optional<int> read_context_length(const std::string& text) {
  if (text == "auto" || text == "-1") return std::nullopt;
  const std::int64_t length = parse_amount(text).value_or(0);
  if (length < 1 || length > std::numeric_limits<int>::max()) {
    fail("--max-model-len: must be a number above 0, such as 4096 or 32K, not {}", text);
  }
  return static_cast<int>(length);
}

}  // namespace

CommonFlags::CommonFlags(CLI::App& command, CommonArguments& arguments) : arguments_(arguments) {
  ModelOptions& model = arguments.model;
  command.option_defaults()->group("Model");
  command.add_option("--model", model.model, "A Hugging Face name, or a folder")
      ->capture_default_str();
  command.add_option("--revision", model.revision, "A branch, tag or commit on the hub");
  command.add_option("--max-model-len", max_model_len_, "A shorter context")->type_name("TOKENS");
  command.add_option("--chat-template", chat_template_, "A Jinja file, or the template itself");

  command.option_defaults()->group("Media");
  command.add_option("--fps", fps_, "Frames to sample for each second of video")->check(positive());
  command.add_option("--num-frames", num_frames_, "The most frames to sample from a video")
      ->check(positive());
  command
      .add_option("--video-track", video_track_, "Which of a file's video tracks to use, from 0")
      ->check(not_negative());
  command.add_option("--media-io-kwargs", media_io_, R"({"video": {"fps": F, "num_frames": N}})")
      ->type_name("JSON");
  command
      .add_option("--mm-processor-kwargs", processor_,
                  R"({"max_pixels": N} for Qwen, {"do_image_splitting": false} for SmolVLM2)")
      ->type_name("JSON");

  command.option_defaults()->group("Reuse and pruning");
  command.add_flag("--video-reuse,!--no-video-reuse", video_reuse_, "Encode only what changed");
  command
      .add_option("--video-reuse-threshold", reuse_threshold_,
                  "What counts as a change, in levels of 255")
      ->capture_default_str()
      ->check(
          number_that_is("from 0 to 255", [](double value) { return value >= 0 && value <= 255; }));
  command.add_option("--video-pruning-rate", video_pruning_.rate, "The share of tokens to drop")
      ->check(share());
  command.add_option("--video-pruning-method", video_pruning_.method,
                     methods(MediaKind::kVideo, "evs"));
  command.add_option("--image-pruning-rate", image_pruning_.rate, "The share of tokens to drop")
      ->check(share());
  command.add_option("--image-pruning-method", image_pruning_.method,
                     methods(MediaKind::kImage, "diversity"));
}

void CommonFlags::finish() const {
  as_usage([&] {
    if (max_model_len_) arguments_.model.max_model_len = read_context_length(*max_model_len_);
    auto parsed = openai::parse_media_kwargs(Config::parse(media_io_, "--media-io-kwargs"),
                                             Config::parse(processor_, "--mm-processor-kwargs"));
    if (!parsed.fps_of_each_video.empty()) fail("--mm-processor-kwargs: fps must be one number");
    MediaOptions& options = parsed.options;
    if (fps_) options.fps = fps_;
    if (num_frames_) options.num_frames = num_frames_;
    if (video_track_) options.video_track = video_track_;
    set_pruning(video_pruning_, options.video_pruning);
    set_pruning(image_pruning_, options.image_pruning);
    options.video_reuse = video_reuse_;
    options.video_reuse_threshold = reuse_threshold_;
    check_media_options(options);
    openai::warn_of_idle_pruning(parsed);
    arguments_.media = options;
    std::ranges::move(parsed.warnings, std::back_inserter(arguments_.warnings));
  });
  if (chat_template_) {
    const bool is_source = chat_template_->find('{') != std::string::npos;
    arguments_.model.chat_template = is_source ? *chat_template_ : read_file(*chat_template_);
  }
}

}  // namespace stillframe::cli
