#include "service/prompts.h"

#include <algorithm>
#include <map>

#include "text/utf8.h"

namespace stillframe::service {

ChatLoader::ChatLoader(openai::Chat chat, const Workload& workload)
    : chat_(std::move(chat)), conversation_{{}, chat_.ending, chat_.template_arguments} {
  std::vector<MediaKind> kinds;
  for (openai::ChatMessage& message : chat_.messages) {
    Turn& turn = conversation_.turns.emplace_back(Turn{message.role});
    for (auto& part : message.content) {
      if (const auto* media = std::get_if<openai::MediaPart>(&part)) {
        kinds.push_back(media->kind);
        turn.content.emplace_back(MediaInput{});
      } else {
        turn.content.emplace_back(std::move(std::get<std::string>(part)));
      }
    }
  }
  check_counts(kinds, workload);
  has_media_ = !kinds.empty();
}

void ChatLoader::load(Where where, const LoadPart& load_part) {
  for (std::size_t turn = 0; turn < chat_.messages.size(); ++turn) {
    auto& parts = chat_.messages[turn].content;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto* media = std::get_if<openai::MediaPart>(&parts[i]);
      if (!media || media->urls.empty()) continue;
      if (MediaLoader::is_remote(*media) != (where == Where::kRemote)) continue;
      conversation_.turns[turn].content[i] =
          MediaInput{load_part(*media), media->uuid, media->options};
      parts[i] = std::string();  // Frees the URL, which may hold the whole file.
    }
  }
}

void ChatLoader::resolve_uuids(const LoadPart& recall) {
  std::map<std::string, std::shared_ptr<const MediaSource>> sent;
  for (std::size_t turn = 0; turn < chat_.messages.size(); ++turn) {
    const auto& parts = chat_.messages[turn].content;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      auto* input = std::get_if<MediaInput>(&conversation_.turns[turn].content[i]);
      if (input && input->uuid) sent[*input->uuid] = input->media;
      const auto* bare = std::get_if<openai::MediaPart>(&parts[i]);
      if (bare == nullptr) continue;
      const auto found = sent.find(*bare->uuid);
      *input = {.media = found == sent.end() ? recall(*bare) : found->second,
                .options = bare->options};
    }
  }
}

std::vector<MediaInput*> ChatLoader::media() {
  std::vector<MediaInput*> inputs;
  for (Turn& turn : conversation_.turns) {
    for (auto& part : turn.content) {
      if (auto* input = std::get_if<MediaInput>(&part)) inputs.push_back(input);
    }
  }
  return inputs;
}

void check_counts(std::span<const MediaKind> kinds, const Workload& workload) {
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const auto count = std::ranges::count(kinds, kind);
    if (const int most = workload.limit(kind).count; count > most) {
      fail({.kind = ErrorKind::kTooLarge,
            .cause = fmt::format("at most {} {}(s) may be in one prompt, and this has {}", most,
                                 name_of(kind), count),
            .remedies = {{"send fewer"}, {"raise", "limit_mm_per_prompt"}},
            .part = "messages"});
    }
  }
}

std::vector<TokenId> tokens_of(const openai::RawPrompt& prompt, const Model& model, bool adds_bos) {
  const auto* text = std::get_if<std::string>(&prompt);
  if (!text) return std::get<std::vector<int>>(prompt);
  std::vector<TokenId> tokens = model.tokenize(MarkedText::markup(*text));
  const std::span<const TokenId> opening = model.tokenizer.bos_tokens();
  const bool has_bos = std::ranges::mismatch(opening, tokens).in1 == opening.end();
  if (adds_bos && !has_bos) tokens.insert(tokens.begin(), opening.begin(), opening.end());
  return tokens;
}

std::string text_of(const openai::RawPrompt& prompt, const Model& model) {
  if (const auto* text = std::get_if<std::string>(&prompt)) return *text;
  std::string bytes;
  for (const TokenId token : std::get<std::vector<int>>(prompt)) {
    if (token < 0 || token >= model.tokenizer.size()) {
      fail("token {} is outside the vocabulary of {}", token, model.tokenizer.size());
    }
    bytes += model.tokenizer.bytes(token);
  }
  return to_valid_utf8(bytes);
}

std::string rendered(const openai::RawPrompt& prompt, const Model& model) {
  std::string text = text_of(prompt, model);
  if (const auto* tokens = std::get_if<std::vector<int>>(&prompt)) {
    if (model.tokenize(MarkedText::markup(text)) == *tokens) return text;
    fail("with media, prompt_token_ids must be split as the tokenizer would split their text");
  }
  const std::span<const TokenId> ids = model.tokenizer.bos_tokens();
  const std::string opening = text_of(std::vector(ids.begin(), ids.end()), model);
  return text.starts_with(opening) ? text : opening + text;
}

std::vector<TokenId> tokens_of(const PromptPlan& plan) {
  const Model& model = *plan.model;
  std::int64_t media_tokens = 0;
  for (const MediaItem& item : plan.items) media_tokens += item.layout().extent().tokens();
  if (const int most = std::max(model.context_length, 1 << 18); media_tokens > most) {
    fail("the prompt's {} tokens of media are more than the {} that can be listed", media_tokens,
         most);
  }
  std::vector<TokenId> tokens;
  for (const Segment& segment : plan.segments) {
    if (const auto* media = std::get_if<MediaSegment>(&segment)) {
      const std::string_view spelling = model.family->media_token(plan.items[media->item].kind());
      const TokenId token = model.tokenizer.added_token(spelling).value_or(0);
      tokens.insert(tokens.end(), media->run.times.size() * media->grid.group_size(), token);
    } else {
      std::ranges::copy(std::get<std::vector<TokenId>>(segment), std::back_inserter(tokens));
    }
  }
  return tokens;
}

}  // namespace stillframe::service
