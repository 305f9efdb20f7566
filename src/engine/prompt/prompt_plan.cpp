#include "engine/prompt/prompt_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "text/utf8.h"

namespace stillframe {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

MarkedText plain_text(const std::string& text) {
  if (const std::size_t at = find_invalid_utf8(text); at != kNowhere) {
    fail("the message is not valid UTF-8, from byte {} on", at);
  }
  return MarkedText::plain(text);
}

ChatTemplate::Part template_part(const Family& family, MediaKind kind) {
  const bool is_known = kind == MediaKind::kImage || family.template_knows_video();
  return {.type = is_known ? name_of(kind) : "text",
          .text = MarkedText::markup(family.placeholder_in_text(kind))};
}

/// Cuts the rendered conversation at the placeholders. Those of a kind stand for its items in turn.
void split_at_placeholders(const MarkedText& text, const Family& family, PromptPlan& plan) {
  std::map<std::size_t, int> item_at;
  std::map<MediaKind, std::size_t> searched_to;
  for (int index = 0; index < std::ssize(plan.items); ++index) {
    const MediaItem& item = plan.items[index];
    const std::string_view placeholder = family.placeholder(item.kind());
    const std::size_t at = text.find_markup(placeholder, searched_to[item.kind()]);
    if (at == kNowhere) {
      // Some templates leave it to a user who has typed one, but what is typed stays text.
      const bool is_typed = text.rfind_plain(placeholder) != kNowhere;
      fail("{}: the chat template writes no {} for it{}", item.name(), placeholder,
           is_typed ? ", as the message spells that; take it out of the text" : "");
    }
    item_at[at] = index;
    searched_to[item.kind()] = at + placeholder.size();
  }

  std::size_t start = 0;
  for (const auto& [at, index] : item_at) {
    plan.order.push_back(index);
    plan.texts.push_back(text.substr(start, at - start));
    start = at + family.placeholder(plan.items[index].kind()).size();
  }
  plan.texts.push_back(text.substr(start));

  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    for (const MarkedText& rest : plan.texts) {
      if (rest.find_markup(family.placeholder(kind)) == kNowhere) continue;
      fail("the chat template writes a {} that stands for no file", family.placeholder(kind));
    }
  }
}

void check_placeholder_counts(const MarkedText& text, const std::vector<MediaItem>& items,
                              const Family& family) {
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const std::string_view placeholder = family.placeholder(kind);
    int places = 0;
    for (std::size_t at = 0; (at = text.find_markup(placeholder, at)) != kNowhere; ++at) ++places;
    if (const auto given = std::ranges::count(items, kind, &MediaItem::kind); given != places) {
      fail("the prompt has {} {} placeholder(s) for {} {}(s); it needs one for each", places,
           placeholder, given, name_of(kind));
    }
  }
}

/// Cuts off whatever the template wrote after the last turn's text.
MarkedText left_open(const MarkedText& rendered, const Turn& last) {
  const auto* text = std::get_if<std::string>(&last.content.back());
  // A template may trim the text.
  const std::size_t end = text ? text->find_last_not_of(" \t\r\n") + 1 : 0;
  for (const std::size_t length : {text ? text->size() : 0, end}) {
    const std::size_t at = length > 0 ? rendered.rfind_plain(text->substr(0, length)) : kNowhere;
    if (at != kNowhere) return rendered.substr(0, at + length);
  }
  fail("the last message cannot be continued: the prompt does not end with its text");
}

}  // namespace

PromptPlan::PromptPlan(std::shared_ptr<const Model> for_model, const Conversation& conversation,
                       const MediaOptions& options)
    : model(std::move(for_model)) {
  const Stopwatch stopwatch;
  const Family& family = *model->family;
  check_media_options(options);
  if (conversation.turns.empty()) fail("the conversation has no messages");

  std::vector<ChatTemplate::Message> turns;
  for (const Turn& message : conversation.turns) {
    if (message.content.empty()) fail("a message from '{}' has no content", message.role);
    std::vector<ChatTemplate::Part> parts;
    for (const auto& part : message.content) {
      if (const auto* text = std::get_if<std::string>(&part)) {
        parts.push_back({.type = "text", .text = plain_text(*text)});
      } else {
        const auto& input = std::get<MediaInput>(part);
        try {
          items.emplace_back(input, family, options);
        } catch (const Error& error) {
          fail_in_part(input.media->name(), error);
        }
        parts.push_back(template_part(family, items.back().kind()));
      }
    }
    turns.push_back({message.role, std::move(parts)});
  }
  using enum Conversation::Ending;
  MarkedText text = conversation.rendered
                        ? MarkedText::markup(*conversation.rendered)
                        : model->chat_template.render(turns, conversation.ending == kNewTurn,
                                                      conversation.template_arguments);
  model->check_length(text);
  if (conversation.rendered) check_placeholder_counts(text, items, family);
  if (conversation.ending == kOpenTurn) text = left_open(text, conversation.turns.back());
  split_at_placeholders(text, family, *this);
  assemble();
  shrink_images_to_fit(model->context_length);
  time_taken = stopwatch.elapsed();
}

PromptPlan::PromptPlan(std::shared_ptr<const Model> for_model, std::vector<TokenId> tokens)
    : model(std::move(for_model)), rows(static_cast<int>(tokens.size())), most_rows(rows) {
  if (tokens.empty()) fail("the prompt is empty");
  segments.emplace_back(std::move(tokens));
}

void PromptPlan::assemble() {
  if (items.empty() && !segments.empty()) return;
  segments.clear();
  std::int64_t counted = 0;
  std::int64_t uncounted = 0;
  // Adjacent texts are tokenised as one, since a token may span the seam.
  MarkedText pending = texts.front();
  const auto end_text = [&] {
    std::vector<TokenId> tokens = model->tokenize(std::exchange(pending, {}));
    counted += std::ssize(tokens);
    segments.emplace_back(std::move(tokens));
  };
  for (std::size_t place = 0; place < order.size(); ++place) {
    const int item = order[place];
    const MediaLayout& layout = items[item].layout();
    for (const auto& piece : layout.pieces) {
      if (const auto* text = std::get_if<MarkedText>(&piece)) {
        pending += *text;
        continue;
      }
      end_text();
      segments.emplace_back(MediaSegment{item, layout.grid(), std::get<SliceRun>(piece)});
    }
    const std::optional<int> kept = items[item].kept_count();
    (kept ? counted : uncounted) += kept.value_or(layout.grid().size());
    pending += texts[place + 1];
  }
  end_text();

  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  rows = static_cast<int>(std::min(counted, kMost));
  most_rows = static_cast<int>(std::min(counted + uncounted, kMost));
  if (most_rows == 0) fail("the chat template gives an empty prompt");
}

void PromptPlan::shrink_images_to_fit(int limit) {
  if (rows < limit) return;
  const int before = images_at_own_size;
  for (MediaItem& item : items) images_at_own_size += item.stop_enlarging() ? 1 : 0;
  if (images_at_own_size > before) assemble();
}

std::optional<Diagnostic> PromptPlan::overflow(std::optional<int> memory_limit) const {
  const int limit = std::min(model->context_length, memory_limit.value_or(model->context_length));
  if (rows < limit) return std::nullopt;
  const int excess = rows - limit + 1;
  const bool short_of_memory = limit < model->context_length;

  // Only what could make up the whole excess is worth suggesting.
  int text_rows = items.empty() ? rows : 0;
  if (!items.empty()) {
    for (const MarkedText& text : texts) text_rows += std::ssize(model->tokenize(text));
  }
  std::vector<Remedy> remedies;
  if (2 * text_rows > rows || rows - text_rows <= excess) remedies.push_back({"shorten the text"});
  if (rows - text_rows > excess) {
    std::vector<Remedy> for_media = media_remedies();
    if (for_media.empty()) for_media = {{"give fewer files"}};
    remedies.insert(remedies.end(), for_media.begin(), for_media.end());
  }
  if (const int longest = model->family->context_length(); !short_of_memory && rows < longest) {
    remedies.push_back({"raise", "max_model_len", fmt::format("(up to {})", longest)});
  }
  if (short_of_memory) {
    remedies.insert(remedies.end(), {{"raise", "kv_cache_memory_bytes"}, {"raise", "max_memory"}});
  }
  return Diagnostic{
      .kind = ErrorKind::kContextLength,
      .cause = fmt::format("{}{}: the prompt's {} tokens are {} too many to hold an answer",
                           context_limit_phrase(limit), short_of_memory ? " in the KV cache" : "",
                           rows, excess),
      .remedies = std::move(remedies)};
}

void PromptPlan::require_room(std::optional<int> memory_limit) const {
  if (const auto reason = overflow(memory_limit)) throw Error(*reason);
}

std::vector<Remedy> PromptPlan::media_remedies() const {
  std::map<MediaKind, const MediaLayout*> costliest;
  for (const MediaItem& item : items) {
    const MediaLayout*& layout = costliest[item.kind()];
    if (!layout || item.layout().grid().size() > layout->grid().size()) layout = &item.layout();
  }
  std::vector<Remedy> remedies;
  for (const auto& [kind, layout] : costliest) {
    remedies.insert(remedies.end(), layout->remedies.begin(), layout->remedies.end());
  }
  return remedies;
}

std::vector<Diagnostic> PromptPlan::warnings() const {
  std::vector<Diagnostic> all;
  for (const MediaItem& item : items) std::ranges::move(item.warnings(), std::back_inserter(all));
  if (images_at_own_size > 0) {
    all.push_back(
        {.cause = fmt::format(
             "to fit the context, {} image(s) were not enlarged as is usual for this model",
             images_at_own_size)});
  }
  return all;
}

}  // namespace stillframe
