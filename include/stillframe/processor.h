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

struct ModelOptions {
  /// A folder, or a name on the Hugging Face hub.
  std::string model = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct";
  std::string revision = "main";
  std::optional<int> max_model_len{};          ///< A shorter context than the model's own.
  std::optional<std::string> chat_template{};  ///< Jinja source, in place of the model's own.
  ProgressCallback on_progress{};              ///< Hears of downloads and of loading.
  /// Is told, in a line for the user, what a pipe that stays open is being read for.
  std::function<void(std::string_view)> on_wait{};
  /// How warnings and estimates name an option. An `Error` is worded by whoever catches it.
  Spelling spelling = canonical_spelling;
};

/// A conversation that is laid out and known to fit the model's context.
class Prompt {
 public:
  /// After pruning. An item whose pruner cannot yet count what it keeps is counted whole.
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
  int prompt_tokens;  ///< As Prompt::tokens, for a prompt of this file alone.
  std::vector<std::string> warnings;
};

/// The part of a model that needs no weights. Copies share it, and any thread may use it.
class Processor {
 public:
  explicit Processor(const ModelOptions& options = {});

  /// Lays out a conversation for the assistant's next turn. Decodes no pixels.
  Prompt prepare(const std::vector<Message>& messages, const MediaOptions& options = {}) const;

  /// Decodes what the model would see of a file. With `save_to`, that folder gets the pictures as
  /// PNG files, in name order. They replace those of an earlier call, and no other file.
  Inspection inspect(const MediaFile& file, const MediaOptions& options = {},
                     const std::optional<std::filesystem::path>& save_to = {}) const;

 private:
  friend class Engine;

  std::shared_ptr<const Model> model_;
};

}  // namespace stillframe
