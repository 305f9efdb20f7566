#pragma once

#include <functional>
#include <vector>

#include "engine/runner.h"
#include "openai/requests.h"
#include "service/media/loader.h"

namespace stillframe::service {

/// A chat on its way to being a conversation, as its media is loaded.
class ChatLoader {
 public:
  /// Refuses more media than the workload allows, before any is loaded.
  ChatLoader(openai::Chat chat, const Workload& workload);

  using LoadPart = std::function<std::shared_ptr<const MediaSource>(const openai::MediaPart&)>;

  enum class Where { kAtHand, kRemote };
  /// Loads the parts that bring their media from there.
  void load(Where where, const LoadPart& load_part);
  /// Then the parts that have only a uuid. One stands for the last part before it that brought
  /// media under that uuid. If there is none, it is left to `recall`.
  void resolve_uuids(const LoadPart& recall);

  /// All of the conversation's, in order.
  std::vector<MediaInput*> media();

  bool has_media() const { return has_media_; }
  Conversation& conversation() { return conversation_; }

 private:
  openai::Chat chat_;
  Conversation conversation_;
  bool has_media_ = false;
};

/// Refuses more images or videos than the workload allows.
void check_counts(std::span<const MediaKind> kinds, const Workload& workload);

/// If it `adds_opening`, a text begins with "<bos>" or its like, once.
std::vector<TokenId> tokens_of(const openai::RawPrompt& prompt, const Model& model, bool adds_bos);
std::string text_of(const openai::RawPrompt& prompt, const Model& model);

/// As a text in which placeholders can be found, and which has its opening.
std::string rendered(const openai::RawPrompt& prompt, const Model& model);

/// With a placeholder for each token of media, before pruning.
std::vector<TokenId> tokens_of(const PromptPlan& plan);

}  // namespace stillframe::service
