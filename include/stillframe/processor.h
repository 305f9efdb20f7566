#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stillframe/error.h"
#include "stillframe/media.h"
#include "stillframe/message.h"
#include "stillframe/progress.h"

namespace stillframe {

struct Model;
struct PromptPlan;
struct Request;

struct ModelOptions {
  /// A folder, or a name on the Hugging Face hub. For GGUF, either of those with a type, as in
  /// "owner/model:Q4_K_M", or a file.
  std::string model = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct";
  std::string revision = "main";
  std::optional<int> max_model_len{};          ///< A shorter context than the model's own.
  std::optional<std::string> chat_template{};  ///< Jinja source, in place of the model's own.
  ProgressCallback on_progress{};              ///< Reports on downloads and on loading.
  /// Takes a line for the user when media comes through a pipe that is slow to end. The line says
  /// what is being waited for.
  std::function<void(std::string_view)> on_wait{};
  /// How warnings and estimates name an option. An `Error` is worded by whoever catches it.
  Spelling spelling = canonical_spelling;
  /// Whether an answer's opening <think> block is its reasoning, even though the chat template
  /// knows no such block. If the template does, it always is.
  bool parses_reasoning = false;
  std::optional<std::string> lora{};  ///< A PEFT adapter to merge: a folder, or a name on the hub.
  std::optional<std::string> mmproj{};  ///< The vision encoder's file, among several beside a GGUF.
};

/// A tokenized conversation whose media has been probed, and which fits the model's context.
class Prompt {
 public:
  /// The length after pruning. An item counts in full if its pruner cannot tell yet what it keeps.
  int tokens() const;
  /// Anything that was dropped or guessed.
  std::vector<std::string> warnings() const;

 private:
  friend class Processor;
  friend class Engine;
  explicit Prompt(std::shared_ptr<const PromptPlan> plan);

  std::shared_ptr<const PromptPlan> plan_;
};

struct Inspection {
  MediaReport media;
  int prompt_tokens;  ///< The length of a prompt that holds only this file.
  std::vector<std::string> warnings;
};

/// A model's tokenizer, chat template and media preprocessing, which need no weights. Copies share
/// them, and any thread may use one.
class Processor {
 public:
  explicit Processor(const ModelOptions& options = {});

  /// Builds the prompt for the assistant's next turn. It reads the media's headers, but decodes no
  /// pixels. Use it to check a prompt, or learn its length, before loading the weights.
  Prompt prepare(const std::vector<Message>& messages, const MediaOptions& options = {}) const;
  /// The same for a whole request, with its tools and its structured outputs, which this checks and
  /// shows to the model. Submit the result with the same `sampling`.
  Prompt prepare_request(const Request& request) const;

  /// Decodes what the model would see of a file. With `save_to`, that folder gets the pictures as
  /// PNG files, in name order. They replace those of an earlier call, and no other file.
  Inspection inspect(const MediaFile& file, const MediaOptions& options = {},
                     const std::optional<std::filesystem::path>& save_to = {}) const;

 private:
  friend class Engine;

  std::shared_ptr<const Model> model_;
};

}  // namespace stillframe
