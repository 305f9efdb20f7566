// Every option is declared here, once. Its flag, request field, Python keyword, range check, part
// in cache keys, --help and line in docs/reference.md all follow from its entry. See option.h.

#include "options/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/file.h"
#include "options/readers.h"
#include "prune/registry.h"

namespace stillframe::options {
namespace {

constexpr unsigned kServer = kServe | kPlan;  // `plan` takes the command line of `serve`.
constexpr unsigned kService = kServer | kRunBatch | kPython;
constexpr unsigned kAsking = kAsk | kChat;
constexpr unsigned kAnswering = kAsking | kWatch;
constexpr unsigned kEngine = kService | kAnswering;
constexpr unsigned kPrompting =
    kService | kAsking | kInspect;  // `watch` lays its frames out itself.
constexpr unsigned kEverywhere = kPrompting | kWatch;

constexpr Range at_least(double min) { return {min, kInfinity, true, false}; }
constexpr Range above(double min) { return {min, kInfinity, false, false}; }
constexpr Range from_to(double min, double max) { return {min, max, true, true}; }
constexpr Range kAboveZeroOrInfinite{0, kInfinity, false, true};
constexpr Range kBelowOne{0, 1, true, false};
constexpr Range kUpToOne{0, 1, false, true};

Table joined(std::initializer_list<Table> tables) {
  Table all;
  for (const Table& table : tables) all.insert(all.end(), table.begin(), table.end());
  return all;
}

// clang-format off

Table picture_options(MediaOptions& o) {
  const auto pixels = [](std::optional<int>& field) {
    return [&field](const Value& v) { field = read_pixels(v); };
  };
  return {
      {.name = "return_overlay", .field = &o.draws_overlay, .request = {"return_overlay"},
       .key = Key::kValue, .group = "Reuse and pruning",
       .help = "Return a picture of what was reused and pruned, as `stillframe.overlay`."},
      {.name = "rgba_background_color", .field = &o.background,
       .read = [&o](const Value& v) { o.background = read_colour(v); },
       .request = {"media_io_kwargs.image.rgba_background_color"},
       .key = Key::kValue, .group = "Picture size", .value_name = "[R, G, B]",
       .help = "The colour behind the transparent parts of an image or a video."},
      {.name = "do_image_splitting", .field = &o.split_images,
       .request = {"mm_processor_kwargs.do_image_splitting", "mm_processor_kwargs.do_pan_and_scan"},
       .key = Key::kValue, .group = "Picture size",
       .help = "Also show a large image as tiles (all but Qwen).", .by_default = "the model's"},
      {.name = "pan_and_scan_min_ratio_to_activate", .field = &o.min_aspect_to_split,
       .request = {"mm_processor_kwargs.pan_and_scan_min_ratio_to_activate"},
       .key = Key::kValue, .group = "Picture size",
       .help = "Cut tiles only from an image with at least this aspect ratio (Gemma).",
       .by_default = "the model's"},
      {.name = "max_num_tiles", .field = &o.max_tiles, .range = from_to(1, 1024),
       .read = pixels(o.max_tiles),
       .request = {"mm_processor_kwargs.max_num_tiles",
                   "mm_processor_kwargs.pan_and_scan_max_num_crops"},
       .key = Key::kValue, .group = "Picture size",
       .help = "The most tiles for one image (Gemma, Nemotron).", .by_default = "the model's"},
      {.name = "pan_and_scan_min_crop_size", .field = &o.min_tile_edge, .range = at_least(1),
       .read = pixels(o.min_tile_edge),
       .request = {"mm_processor_kwargs.pan_and_scan_min_crop_size"},
       .key = Key::kValue, .group = "Picture size",
       .help = "The shortest side of a tile, in pixels (Gemma).", .by_default = "the model's"},
      {.name = "min_pixels", .field = &o.min_pixels, .range = at_least(1),
       .read = pixels(o.min_pixels), .request = {"mm_processor_kwargs.min_pixels"},
       .part_key = "min_pixels", .key = Key::kValue, .group = "Picture size",
       .help = "Enlarge a picture that has fewer pixels (Qwen).", .by_default = "the model's"},
      {.name = "max_pixels", .field = &o.max_pixels, .range = at_least(1),
       .read = pixels(o.max_pixels), .request = {"mm_processor_kwargs.max_pixels"},
       .part_key = "max_pixels", .key = Key::kValue, .group = "Picture size",
       .help = "Shrink a picture that has more pixels (Qwen).", .by_default = "the model's"},
      {.name = "max_soft_tokens", .field = &o.max_soft_tokens, .range = from_to(1, 1120),
       .request = {"mm_processor_kwargs.max_soft_tokens"}, .key = Key::kNameAndValue,
       .group = "Picture size",
       .help = "The tokens that a picture is scaled to fill (Gemma 4). It was trained on 70, 140, "
               "280, 560 and 1120.", .by_default = "280 for an image, and 70 for a frame"},
      {.name = "shortest_edge", .field = &o.shortest_edge, .range = at_least(1),
       .read = pixels(o.shortest_edge), .request = {"mm_processor_kwargs.size.shortest_edge"},
       .key = Key::kValue, .group = "Picture size",
       .help = "The fewest pixels, unless `min_pixels` is set (Qwen).", .by_default = "the model's"},
      {.name = "longest_edge", .field = &o.longest_edge, .range = at_least(1),
       .read = pixels(o.longest_edge), .request = {"mm_processor_kwargs.size.longest_edge"},
       .key = Key::kValue, .group = "Picture size",
       .help = "The side that pictures are scaled to (SmolVLM2), or the most pixels, unless "
               "`max_pixels` is set (Qwen).", .by_default = "the model's"},
      {.name = "detail", .field = &o.image_detail, .choices = "auto|low|high|original",
       .read = [&o](const Value& v) {
         if (v.as<std::string>() == "low") o.image_detail = ImageDetail::kLow;
       },
       .part_key = "detail", .key = Key::kValueIfSet, .group = "Picture size",
       .help = "`low` gives one small view of an image or a frame. "
               "`high` and `original` mean `auto`.",
       .by_default = "auto"},
  };
}

Table video_options(MediaOptions& o) {
  return {
      {.name = "start", .field = &o.start, .range = at_least(0), .syntax = Syntax::kTime,
       .doors = kAnswering | kInspect, .request = {"media_io_kwargs.video.start"}, .part_key = "start",
       .key = Key::kValue, .is_for_video = true, .group = "Media",
       .help = "Use each video from this time on.", .by_default = "its start"},
      {.name = "end", .field = &o.end, .range = kAboveZeroOrInfinite, .syntax = Syntax::kTime,
       .doors = kAnswering | kInspect, .request = {"media_io_kwargs.video.end"}, .part_key = "end",
       .key = Key::kValue, .is_for_video = true, .group = "Media",
       .help = "Use each video up to this time.", .by_default = "its end"},
      {.name = "fps", .field = &o.fps, .range = kAboveZeroOrInfinite, .no_limit = -1,
       .read = [&o](const Value& v) { read_fps(v, o.fps); }, .doors = kEverywhere,
       .request = {"mm_processor_kwargs.fps", "media_io_kwargs.video.fps"}, .part_key = "fps",
       .key = Key::kValue, .is_for_video = true, .group = "Media",
       .help = "How many frames to sample from each second of video.",
       .by_default = "the model's, and 1 in a watch"},
      {.name = "num_frames", .field = &o.num_frames, .range = at_least(1), .no_limit = -1,
       .read = [&o](const Value& v) {
         o.num_frames = v.as<int>() == -1 ? std::numeric_limits<int>::max() : v.as<int>();
       },
       .doors = kPrompting,
       .request = {"mm_processor_kwargs.num_frames", "media_io_kwargs.video.num_frames"},
       .key = Key::kValue, .is_for_video = true, .group = "Media",
       .help = "The most frames to sample from one video.", .by_default = "the model's"},
      {.name = "video_reuse", .field = &o.video_reuse, .doors = kPrompting,
       .request = {"video_reuse"}, .key = Key::kValue, .is_for_video = true,
       .group = "Reuse and pruning",
       .help = "Encode only the patches that changed, in a video or in a run of images of one "
               "size. This is faster for a fixed camera, at some cost in accuracy."},
      {.name = "video_reuse_threshold", .field = &o.video_reuse_threshold, .range = from_to(0, 255),
       .doors = kPrompting, .request = {"video_reuse_threshold"},
       .key = Key::kValue, .is_for_video = true, .group = "Reuse and pruning",
       .help = "How far a patch's pixels must differ, in levels of 255, to count as changed."},
      {.name = "video_track", .field = &o.video_track, .range = at_least(0), .doors = kEverywhere,
       .request = {"media_io_kwargs.video.track"}, .part_key = "track",
       .key = Key::kValueIfSet, .is_for_video = true, .group = "Media",
       .help = "Which of a file's video tracks to use, counted from 0.",
       .by_default = "the one that a player shows"},
  };
}

/// A cache key takes the pruner that is in force, whichever of these options chose it.
Table pruning_options(MediaOptions& o) {
  return {
      {.name = "pruner_strategy", .read = [&o](const Value& v) { read_pruner_strategy(v, o); },
       .request = {"mm_processor_kwargs.pruner_strategy"}, .key = Key::kNone,
       .group = "Reuse and pruning", .value_name = "NAME",
       .help = "Set the pruning method for both videos and images, as far as it serves them."},
      {.name = "video_pruning_rate", .field = &o.video_pruning.rate, .range = kBelowOne,
       .doors = kPrompting, .request = {"video_pruning_rate"}, .key = Key::kNone,
       .group = "Reuse and pruning", .help = "The share of each video's tokens to drop."},
      {.name = "video_pruning_method", .field = &o.video_pruning.method, .doors = kPrompting,
       .request = {"video_pruning_method"}, .key = Key::kNone, .group = "Reuse and pruning",
       .value_name = "NAME", .help = "How to choose the video tokens to drop.",
       .list_choices = [] { return pruner_names(MediaKind::kVideo); },
       .by_default = "evs, or changed with reuse and no rate"},
      {.name = "image_pruning_rate", .field = &o.image_pruning.rate, .range = kBelowOne,
       .doors = kPrompting, .request = {"image_pruning_rate"}, .key = Key::kNone,
       .group = "Reuse and pruning", .help = "The share of each image's tokens to drop."},
      {.name = "image_pruning_method", .field = &o.image_pruning.method, .doors = kPrompting,
       .request = {"image_pruning_method"}, .key = Key::kNone, .group = "Reuse and pruning",
       .value_name = "NAME", .help = "How to choose the image tokens to drop.",
       .list_choices = [] { return pruner_names(MediaKind::kImage); }, .by_default = "diversity"},
  };
}

}  // namespace

// Cache keys take the media options in this order, so the existing entries must keep it.
Table options_of(MediaOptions& o) {
  return joined({picture_options(o), video_options(o), pruning_options(o)});
}

Table options_of(FrameListTiming& o) {
  return {
      {.name = "frames_indices", .field = &o.frames_indices,
       .read = [&o](const Value& v) { o.frames_indices = v.as<std::vector<int>>(); },
       .request = {"media_io_kwargs.video.frames_indices"}, .group = "Media",
       .value_name = "[N, ...]", .help = "For a list of frames: the number of each in its video."},
      {.name = "total_num_frames", .field = &o.total_num_frames,
       .request = {"media_io_kwargs.video.total_num_frames"}, .group = "Media",
       .help = "For a list of frames: how many its video has."},
      {.name = "duration", .field = &o.duration, .request = {"media_io_kwargs.video.duration"},
       .group = "Media", .help = "For a list of frames: its video's length in seconds."},
  };
}

Table options_of(SamplingOptions& o) {
  return {
      {.name = "max_tokens", .field = &o.max_tokens, .range = at_least(1), .no_limit = -1,
       .doors = kAnswering, .request = {"max_tokens", "max_completion_tokens"}, .group = "Sampling",
       .help = "The most tokens in an answer. The end of the context also stops it."},
      {.name = "temperature", .field = &o.temperature, .range = at_least(0),
       .doors = kAnswering | kGenerationConfig, .request = {"temperature"}, .group = "Sampling",
       .help = "Higher values sample more freely, and 0 always takes the likeliest token."},
      {.name = "seed", .field = &o.seed, .no_limit = -1, .doors = kAnswering, .request = {"seed"},
       .group = "Sampling", .help = "Make sampling repeatable."},
      {.name = "top_p", .field = &o.top_p, .range = kUpToOne, .doors = kGenerationConfig,
       .request = {"top_p"}, .group = "Sampling",
       .help = "Sample from the likeliest tokens that together have this probability."},
      {.name = "top_k", .field = &o.top_k, .range = at_least(0), .no_limit = -1,
       .doors = kGenerationConfig, .request = {"top_k"}, .group = "Sampling",
       .help = "Sample from this many of the likeliest tokens. 0 means all of them."},
      {.name = "min_p", .field = &o.min_p, .range = from_to(0, 1), .doors = kGenerationConfig,
       .request = {"min_p"}, .group = "Sampling",
       .help = "Leave out tokens with less than this share of the likeliest one's probability."},
      {.name = "presence_penalty", .field = &o.presence_penalty, .range = from_to(-2, 2),
       .doors = kAnswering | kGenerationConfig, .request = {"presence_penalty"}, .group = "Sampling",
       .help = "Subtract this from the logit of each token that is in the answer already."},
      {.name = "frequency_penalty", .field = &o.frequency_penalty, .range = from_to(-2, 2),
       .doors = kAnswering | kGenerationConfig, .request = {"frequency_penalty"}, .group = "Sampling",
       .help = "Subtract this from a token's logit for each time that it is in the answer."},
      {.name = "repetition_penalty", .field = &o.repetition_penalty, .range = above(0),
       .doors = kAnswering | kGenerationConfig, .request = {"repetition_penalty"}, .group = "Sampling",
       .help = "Values above 1 discourage the tokens of the prompt and of the answer so far."},
      {.name = "logit_bias", .field = &o.logit_bias,
       .read = [&o](const Value& v) { o.logit_bias = read_logit_bias(v); },
       .request = {"logit_bias"}, .group = "Sampling", .value_name = R"({"ID": NUMBER, ...})",
       .help = "Add to the logits of these token ids. A bias is clamped to [-100, 100]."},
      {.name = "stop", .field = &o.stop,
       .read = [&o](const Value& v) { o.stop = read_stop_strings(v); },
       .request = {"stop"}, .group = "Sampling", .help = "End the answer at any of these strings."},
      {.name = "stop_token_ids", .field = &o.stop_token_ids,
       .read = [&o](const Value& v) { o.stop_token_ids = read_stop_tokens(v); },
       .request = {"stop_token_ids"}, .group = "Sampling", .value_name = "[ID, ...]",
       .help = "End the answer at any of these tokens."},
      {.name = "ignore_eos", .field = &o.ignore_eos, .request = {"ignore_eos"}, .group = "Sampling",
       .help = "Go on past the model's end-of-sequence token."},
      {.name = "min_tokens", .field = &o.min_tokens, .range = at_least(0),
       .request = {"min_tokens"}, .group = "Sampling",
       .help = "Until the answer has this many tokens, only a length limit can end it."},
      {.name = "include_stop_str_in_output", .field = &o.include_stop_str_in_output,
       .request = {"include_stop_str_in_output"}, .group = "Sampling",
       .help = "Keep the stop string in the answer's text."},
      {.name = "skip_special_tokens", .field = &o.skip_special_tokens,
       .request = {"skip_special_tokens"}, .group = "Sampling",
       .help = "Leave special tokens out of the answer's text."},
      {.name = "top_logprobs", .field = &o.top_logprobs, .range = at_least(0), .doors = kAsk,
       .request = {"top_logprobs"}, .group = "Sampling",
       .help = "Report this many of the likeliest tokens at each step, with their logprobs."},
  };
}

/// The other fields are set through the media and sampling options of the same names.
Table options_of(WatchOptions& o) {
  return {
      {.name = "when", .field = &o.when, .syntax = Syntax::kRepeated, .doors = kWatch,
       .request = {"when"}, .group = kWatchGroup, .value_name = "QUESTION",
       .help = "Report the times at which the answer to this question about a frame is yes. "
               "There may be several.", .by_default = "report each stretch of activity"},
      {.name = "describe", .field = &o.describe, .doors = kWatch, .request = {"describe"},
       .group = kWatchGroup, .value_name = "PROMPT",
       .help = "Have the model describe each event from its frames, with this prompt."},
      {.name = "threshold", .field = &o.threshold, .range = {0, 1, false, false}, .doors = kWatch,
       .request = {"threshold"}, .group = kWatchGroup,
       .help = "The probability at which an event starts. Lower it to miss less, and raise it for "
               "fewer false alarms."},
      {.name = "live", .field = &o.live, .syntax = Syntax::kSwitch, .doors = kWatch,
       .request = {"live"}, .group = kWatchGroup,
       .help = "Whether a stream is live, so that a watch which falls behind skips to the present.",
       .by_default = "a camera is, and a pipe's pace tells"},
      {.name = "keep_gaps", .field = &o.keep_gaps, .doors = kWatch, .request = {"keep_gaps"},
       .group = kWatchGroup,
       .help = "Count a long gap in a file's timestamps as time that passed, as when a camera "
               "records only motion."},
      {.name = "thumbnails", .field = &o.thumbnails, .doors = kWatch, .request = {"thumbnails"},
       .group = kWatchGroup, .help = "Give each `end` in JSON a `thumbnail`, as a data URL."},
  };
}

Table options_of(EngineOptions& o) {
  return {
      {.name = "device", .field = &o.device, .doors = kEngine, .group = "Device",
       .value_name = "NAME",
       .help = "Where to run: a name that `stillframe platforms` lists. `auto` takes an installed "
               "plugin, or else the CPU."},
      {.name = "platform_plugin", .field = &o.platform_plugin, .doors = kEngine | kPlatforms,
       .group = "Device", .value_name = "FILE",
       .help = "Load a device's plugin from outside the plugin folders."},
      {.name = "threads", .field = &o.threads, .range = from_to(1, 1024), .doors = kEngine,
       .group = "Device", .help = "How many CPU threads compute.",
       .by_default = "one for each core that the process may use"},
      // Before `quantization`, which holds over it.
      {.name = "dtype", .choices = "auto|float32|float|float16|half|bfloat16",
       .read = [&o](const Value& v) {
         if (v.as<std::string>() != "auto") o.quantization = Quantization::kNone;
       },
       .doors = kEngine, .group = "Device",
       .help = "Naming any type turns the default quantization off.", .by_default = "auto"},
      {.name = "quantization", .field = &o.quantization, .choices = "int8|int4|none",
       .read = [&o](const Value& v) {
         const auto name = v.as<std::string>();
         using enum Quantization;
         o.quantization = name == "int8" ? kInt8 : name == "int4" ? kInt4 : kNone;
       },
       .doors = kEngine, .short_flag = "-q", .group = "Device",
       .help = "`int8` rounds the weights as they load, and keeps those that come in 4 bits. "
               "`int4` rounds the decoder's to 4 bits. With `none`, the CPU computes in float32.",
       .by_default = "int8"},
      {.name = "load_format", .field = &o.load_format, .choices = "auto|safetensors|dummy",
       .read = [&o](const Value& v) {
         if (v.as<std::string>() == "dummy") o.load_format = LoadFormat::kDummy;
       },
       .doors = kEngine, .group = "Model",
       .help = "`dummy` makes up random weights, for benchmarks.", .by_default = "auto"},

      {.name = "max_memory", .field = &o.max_memory, .range = at_least(0), .syntax = Syntax::kSize,
       .doors = kEngine, .group = "Memory", .help = "The limit on all of the host's memory.",
       .by_default = "a share of what is free"},
      {.name = "gpu_memory_utilization", .field = &o.memory_utilization, .range = kUpToOne,
       .doors = kEngine, .group = "Memory",
       .help = "The share of a GPU's memory to use or, on the CPU, of the memory that is free."},
      {.name = "kv_cache_memory_bytes", .field = &o.kv_cache_bytes, .range = at_least(0),
       .syntax = Syntax::kSize, .doors = kService, .group = "Memory",
       .help = "The size of the KV cache.", .by_default = "planned from the model"},
      {.name = "media_memory", .field = &o.media_bytes, .range = at_least(0),
       .syntax = Syntax::kSize, .doors = kService, .group = "Memory",
       .help = "The memory for frames and embeddings that are being worked on.",
       .by_default = "planned from the model"},
      {.name = "watch_memory", .field = &o.watch_bytes, .range = at_least(0),
       .syntax = Syntax::kSize, .doors = kServer | kPython | kWatch, .group = "Memory",
       .help = "The memory for all watches together. 0 allows none.",
       .by_default = "enough for 8 cameras of 1080p"},
      {.name = "mm_processor_cache_gb", .field = &o.encoder_cache_bytes, .range = at_least(0),
       .read = [&o](const Value& v) {
         o.encoder_cache_bytes = std::llround(std::min(v.as<double>(), 1e6) * kGibibyte);
       },
       .doors = kService, .group = "Memory", .value_name = "NUMBER",
       .help = "The size in GiB of the encoder cache, which keeps media's embeddings for later "
               "requests.", .by_default = "planned from the model"},

      {.name = "max_num_seqs", .field = &o.max_num_seqs, .range = from_to(1, 1 << 16),
       .doors = kService, .group = "Scheduling", .help = "The most answers generated at once."},
      {.name = "max_num_batched_tokens", .field = &o.max_num_batched_tokens, .range = at_least(1),
       .syntax = Syntax::kTokens, .doors = kEngine, .group = "Scheduling",
       .help = "The most tokens computed in one step. A longer prompt is split over several steps "
               "(chunked prefill).", .by_default = "512, or 2048 on a GPU"},
      {.name = "long_prefill_token_threshold", .field = &o.long_prefill_token_threshold,
       .range = at_least(1), .no_limit = 0, .doors = kService, .group = "Scheduling",
       .help = "The most tokens of any one prompt in a step.", .by_default = "no limit"},
      {.name = "enable_prefix_caching", .field = &o.enable_prefix_caching, .doors = kService,
       .group = "Scheduling", .help = "Reuse the KV cache of prompts that begin alike."},
      {.name = "speculative_decoding", .field = &o.speculative_decoding, .doors = kEngine,
       .group = "Scheduling",
       .help = "Generate several tokens in one step where they can be foreseen: text that a schema "
               "forces, or that repeats the prompt. It changes no answer, beyond rounding on a GPU."},
  };
}

namespace {

Table options_of(ModelOptions& o) {
  return {
      {.name = "model", .field = &o.model, .doors = kEverywhere, .group = "Model",
       .value_name = "NAME",
       .help = "A model on the Hugging Face hub, or a folder. For GGUF, add a type, as in "
               "`owner/model:Q4_K_M`, or name a file."},
      {.name = "mmproj", .field = &o.mmproj, .doors = kEverywhere, .group = "Model",
       .value_name = "FILE", .help = "Which of the `mmproj` files beside a GGUF model to use.",
       .by_default = "the one in 16 bits"},
      {.name = "lora", .field = &o.lora, .doors = kEngine, .group = "Model", .value_name = "NAME",
       .help = "A PEFT LoRA adapter to merge into the weights: a name on the hub, or a folder."},
      {.name = "revision", .field = &o.revision, .doors = kEverywhere, .group = "Model",
       .value_name = "NAME", .help = "The branch, tag or commit to take from the hub."},
      {.name = "max_model_len", .field = &o.max_model_len, .range = at_least(1), .no_limit = -1,
       .syntax = Syntax::kTokens, .doors = kEverywhere, .group = "Model",
       .help = "Shorten the context, which holds the prompt and the answer.",
       .by_default = "the model's"},
      {.name = "chat_template", .field = &o.chat_template,
       .read = [&o](const Value& v) { o.chat_template = read_chat_template(v); },
       .doors = kEverywhere, .group = "Model", .value_name = "FILE",
       .help = "A Jinja chat template: its file, or its text.", .by_default = "the model's"},
      {.name = "reasoning_parser", .field = &std::as_const(o.parses_reasoning),
       .choices = "qwen3|deepseek_r1",
       .read = [&o](const Value&) { o.parses_reasoning = true; },
       .doors = kEngine, .group = "Model",
       .help = "Return an opening <think> block apart from the answer. Both names mean the same.",
       .by_default = "on if the chat template knows such blocks"},
  };
}

Table options_of(StructuredOutputs& o) {
  return {
      {.name = "schema", .field = &o.json, .read = [&o](const Value& v) { o.json = read_schema(v); },
       .doors = kAnswering, .group = "Answer", .value_name = "FILE",
       .help = "Answer in JSON that follows this schema: its file, or its text."},
      {.name = "choice", .field = &o.choice, .syntax = Syntax::kRepeated, .doors = kAnswering,
       .group = "Answer", .value_name = "WORD", .help = "Answer with one of these. Repeat it."},
      {.name = "regex", .field = &o.regex, .doors = kAnswering, .group = "Answer",
       .value_name = "PATTERN", .help = "Answer with a text that matches this regular expression."},
      {.name = "grammar", .field = &o.grammar,
       .read = [&o](const Value& v) { o.grammar = read_file(v.as<std::string>()); },
       .doors = kAnswering, .group = "Answer", .value_name = "FILE",
       .help = "Answer with a text that follows this grammar, in GBNF or Lark."},
  };
}

Table options_of(Workload& o) {
  return {
      {.name = "max_queued_requests", .field = &o.queue_length, .range = from_to(0, 1 << 16),
       .doors = kService, .group = "Scheduling",
       .help = "How many more requests may wait. Beyond that, the server answers 429."},
      {.name = "max_request_size", .field = &o.largest_body, .range = from_to(kKibibyte, kGibibyte),
       .syntax = Syntax::kSize, .doors = kService, .group = "Limits on requests",
       .help = "The largest request body. A tight memory plan lowers it."},
      {.name = "limit_mm_per_prompt", .field = &o.images, .syntax = Syntax::kJsonObject,
       .read = [&o](const Value& v) { read_media_limits(v, o); },
       .doors = kService, .group = "Limits on requests",
       .help = R"(How many images and videos a prompt may hold: `{"image": 4, "video": 1}`. Sizes, )"
               R"(as in `{"video": {"count": 1, "num_frames": 32, "width": 640, "height": 360}}`, )"
               "only shrink the memory plan.", .by_default = "999 each"},
      {.name = "language_model_only", .field = &o.videos, .syntax = Syntax::kSwitch,
       .read = [&o](const Value& v) { if (v.as<bool>()) o.images.count = o.videos.count = 0; },
       .doors = kService, .group = "Limits on requests", .help = "Allow no images or videos."},
  };
}

Table options_of(MediaAccess& o) {
  return {
      {.name = "allowed_local_media_path", .field = &o.local_folder,
       .read = [&o](const Value& v) { o.local_folder = read_folder(v); },
       .doors = kService, .group = "Limits on requests", .value_name = "FOLDER",
       .help = "Let `file:` URLs name what is beneath this folder.", .by_default = "no file: URLs"},
      {.name = "allowed_media_domains", .field = &o.domains, .doors = kService,
       .group = "Limits on requests", .value_name = "HOST",
       .help = "Fetch media only from these hosts, addresses and ranges (`10.0.0.0/8`), even "
               "private ones.", .by_default = "any public address"},
      {.name = "max_download_size", .field = &o.largest_download, .range = at_least(0),
       .syntax = Syntax::kSize, .doors = kService, .group = "Limits on requests",
       .help = "The largest image or video to fetch."},
      {.name = "download_timeout", .field = &o.download_timeout, .range = at_least(1),
       .doors = kService, .group = "Limits on requests",
       .help = "How long fetching one image or video may take."},
  };
}

Table options_of(ServiceOptions& o, std::vector<std::string>& warnings) {
  return {
      {.name = "served_model_name", .field = &o.model_names, .doors = kService, .group = "Requests",
       .value_name = "NAME", .help = "The names that requests may give as `model`.",
       .by_default = "the model's name"},
      {.name = "generation_config", .field = &std::as_const(o.uses_generation_config),
       .choices = "auto|vllm",
       .read = [&o](const Value& v) { o.uses_generation_config = v.as<std::string>() == "auto"; },
       .doors = kService, .group = "Requests",
       .help = "`auto` takes sampling defaults from the model's generation_config.json, and `vllm` "
               "ignores that file.", .by_default = "auto"},
      {.name = "override_generation_config", .field = &o.generation_overrides,
       .syntax = Syntax::kJsonObject,
       .read = [&o, &warnings](const Value& v) {
         o.generation_overrides = v.section();
         check_generation_overrides(o.generation_overrides, warnings);
       },
       .doors = kService, .group = "Requests",
       .help = R"(Sampling defaults that hold over the model's: `{"temperature": 0}`.)"},
      {.name = "seed", .field = &o.seed, .doors = kService, .group = "Requests",
       .help = "Seed the requests that bring no seed, so that a whole run can be repeated."},
      {.name = "enable_prompt_tokens_details", .field = &o.reports_cached_tokens, .doors = kService,
       .group = "Requests", .help = "Report `cached_tokens` in each response's `usage`."},
      {.name = "max_logprobs", .field = &o.max_logprobs, .range = at_least(0), .doors = kService,
       .group = "Limits on requests", .help = "The most log-probabilities to report for a token."},
      {.name = "trust_request_mm_kwargs", .field = &o.trusts_media_kwargs, .doors = kService,
       .group = "Limits on requests",
       .help = "Let a request choose its own frame rates and picture sizes."},
      {.name = "scheduling_policy", .field = &std::as_const(o.has_priorities),
       .choices = "fcfs|priority",
       .read = [&o](const Value& v) { o.has_priorities = v.as<std::string>() == "priority"; },
       .doors = kService, .group = "Scheduling",
       .help = "Serve requests in order of arrival, or first by their `priority`.",
       .by_default = "fcfs"},
  };
}

Table options_of(ServerOptions& o) {
  return {
      {.name = "host", .field = &o.host, .doors = kServer, .group = "Server",
       .value_name = "ADDRESS", .help = "Where to listen. `0.0.0.0` lets other machines connect."},
      {.name = "port", .field = &o.port, .range = from_to(0, 65535), .doors = kServer,
       .group = "Server", .help = "The port to listen on. 0 takes any that is free."},
      {.name = "api_key", .field = &o.api_keys, .doors = kServer, .group = "Server",
       .value_name = "KEY", .help = "Require one of these keys from every client.",
       .by_default = "$VLLM_API_KEY, or none"},
      {.name = "public_metrics", .field = &o.public_metrics, .doors = kServer, .group = "Server",
       .help = "Serve /metrics without a key."},
      {.name = "allowed_origins", .field = &o.origins, .syntax = Syntax::kJsonList,
       .doors = kServer, .group = "Server",
       .help = R"(The other sites whose pages may call (CORS), or `["*"]`.)"},
      {.name = "idle_timeout", .field = &o.idle_timeout, .range = at_least(1), .doors = kServer,
       .group = "Server", .help = "Drop a client that neither sends nor reads for this long."},
      {.name = "stall_timeout", .field = &o.stall_timeout, .range = at_least(1), .doors = kServer,
       .group = "Server", .help = "Fail /health once the engine has been stuck for this long."},
      {.name = "shutdown_timeout", .field = &o.shutdown_timeout, .range = at_least(1),
       .doors = kServer, .group = "Server", .help = "How long SIGTERM waits for requests to end."},
  };
}

Table options_of(CommandOptions& o) {
  return {
      {.name = "input_file", .field = &o.input, .doors = kRunBatch, .short_flag = "-i",
       .group = "Input and output", .value_name = "FILE",
       .help = "The requests, one to a line, in OpenAI's batch format. Required."},
      {.name = "each", .field = &o.asks_each, .doors = kAsk, .group = "Input and output",
       .help = "Ask about each file on its own, and print a line of JSON for it. A folder stands "
               "for the videos and images beneath it."},
      {.name = "output_file", .field = &o.output, .doors = kRunBatch | kAsk, .short_flag = "-o",
       .group = "Input and output", .value_name = "FILE",
       .help = "Where the results of a batch or of `--each` go. A second run resumes from it."},
      {.name = "system", .field = &o.system, .doors = kAsking, .group = "Answer",
       .value_name = "TEXT", .help = "A system prompt."},
      {.name = "json", .field = &o.json, .doors = kAsk | kWatch | kInspect | kPlan | kPlatforms | kModels,
       .group = "Input and output", .help = "Print the result as JSON."},
      {.name = "save_frames", .field = &o.save_frames, .doors = kInspect,
       .group = "Input and output", .value_name = "FOLDER",
       .help = "Save each frame or tile that the model would see as a PNG file."},
      {.name = "save_overlay", .field = &o.overlay_file, .doors = kAsk,
       .group = "Reuse and pruning", .value_name = "FILE.png",
       .help = "Save a picture of what was reused and pruned."},
      {.name = "report", .field = &o.report, .doors = kWatch, .group = "Input and output",
       .value_name = "FILE.html",
       .help = "Write a page with a timeline and a picture of each event, and keep it up to date."},
      {.name = "webhook", .field = &o.webhook, .doors = kWatch, .group = "Input and output",
       .value_name = "URL", .help = "Post each event to this address as JSON, with retries."},
      {.name = "check", .field = &o.check, .doors = kPlatforms, .group = "Device",
       .value_name = "NAME",
       .help = "Compare every operation of this device with the reference implementation."},
  };
}

Table plugin_options(std::vector<std::string>& files) {
  return {
      {.name = "pruner_plugin", .field = &files, .syntax = Syntax::kRepeated,
       .read = [&files](const Value& v) {
         files = v.as<std::vector<std::string>>();
         for (const std::string& file : files) register_pruner_plugin(file);
       },
       .doors = kService | kAsking, .group = "Reuse and pruning", .value_name = "FILE",
       .help = "Load a pruning method, which is named after the file. May be repeated."},
  };
}

/// The media options inside these objects have entries of their own: see `read_media_kwargs`.
Table media_objects() {
  return {
      {.name = "media_io_kwargs", .syntax = Syntax::kJsonObject, .read = [](const Value&) {},
       .doors = kPrompting, .request = {"media_io_kwargs"}, .group = "Media",
       .help = R"(How media is read, as in vLLM: `{"video": {"fps": 1, "num_frames": 16}}`.)"},
      {.name = "mm_processor_kwargs", .syntax = Syntax::kJsonObject, .read = [](const Value&) {},
       .doors = kPrompting, .request = {"mm_processor_kwargs"}, .group = "Media",
       .help = R"(Picture sizes and tiling, as in vLLM: `{"max_pixels": 200704}` for Qwen, or )"
               R"(`{"do_image_splitting": false}` for SmolVLM2.)"},
  };
}

/// The fields that shape a request and its response, which `openai::parse_request` reads itself.
Table request_shape() {
  Table table;
  for (const auto& [name, help] : std::initializer_list<std::array<std::string_view, 2>>{
      {"model", "A name that the server serves. It may be left out."},
      {"messages", "The conversation, for /v1/chat/completions and /tokenize."},
      {"input", "The conversation, or one text, for /v1/responses."},
      {"instructions", "The system prompt, for /v1/responses."},
      {"prompt", "A text, token ids, or a list of either, for /v1/completions and /tokenize."},
      {"tokens", "The token ids for /detokenize."},
      {"response_format", "`json_object` or `json_schema`: see [Structured answers](structured.md)."},
      {"text", "The same, as `text.format`, for /v1/responses."},
      {"structured_outputs", "One of `json`, `json_object`, `choice`, `regex` and `grammar`."},
      {"guided_json", "vLLM's older name for `structured_outputs.json`."},
      {"guided_choice", "The same for `choice`."},
      {"guided_regex", "The same for `regex`."},
      {"guided_grammar", "The same for `grammar`."},
      {"tools", "The functions that the model may call."},
      {"tool_choice", "`auto`, `none`, `required`, or one function."},
      {"parallel_tool_calls", "Whether an answer may hold several calls. On by default."},
      {"include_reasoning", "Return a thinking model's reasoning. On by default."},
      {"n", "How many answers to sample for each prompt."},
      {"stream", "Send the answer as server-sent events."},
      {"stream_options", "`include_usage` and `continuous_usage_stats` add usage to a stream."},
      {"logprobs", "Report log-probabilities: true in a chat, and how many in /v1/completions."},
      {"echo", "Start the answer with the prompt, in /v1/completions."},
      {"add_generation_prompt", "End the prompt by opening the assistant's turn. On by default."},
      {"continue_final_message", "Continue the last message, instead of starting a new one."},
      {"chat_template_kwargs", "Variables for the chat template: strings, integers and booleans."},
      {"add_special_tokens", "Give a `prompt` text the model's BOS token. On by default."},
      {"return_token_ids", "Report the token ids of the prompt and of each answer."},
      {"return_tokens_as_token_ids", "Name tokens by their ids in log-probabilities."},
      {"return_token_strs", "Report each token's spelling, in /tokenize."},
      {"priority", "Requests with lower numbers go first, under the `priority` scheduling policy."},
      {"cache_salt", "Share cached work only with requests that have this salt and API key."},
      {"request_id", "The id for the response and the log."}}) {
    table.push_back({.name = name, .request = {name}, .group = "Request", .help = help});
  }
  return table;
}

// clang-format on

}  // namespace

Table options_besides_media(Settings& settings) {
  ServiceOptions& service = settings.service;
  return joined({options_of(settings.command), options_of(settings.server),
                 options_of(settings.watch), options_of(settings.model),
                 options_of(settings.sampling), options_of(settings.sampling.structured_outputs),
                 options_of(settings.engine), options_of(service, settings.warnings),
                 options_of(service.workload), options_of(service.access),
                 plugin_options(settings.pruner_plugins), media_objects()});
}

const Table& all_options() {
  static Settings settings;
  static FrameListTiming timing;
  static const Table table = joined({request_shape(), options_of(settings.media),
                                     options_of(timing), options_besides_media(settings)});
  return table;
}

const Option* find_option(std::string_view name, Door door) {
  const auto found = std::ranges::find_if(all_options(), [&](const Option& option) {
    return option.name == name && (option.doors & door) != 0;
  });
  return found == all_options().end() ? nullptr : &*found;
}

}  // namespace stillframe::options
