#include "engine/prompt/prompt_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/prompt/form_hint.h"
#include "engine/prompt/raw_prompt.h"
#include "options/checks.h"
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
  const bool is_known = kind == MediaKind::kImage || family.template_supports_video();
  return {.type = is_known ? name_of(kind) : "text",
          .text = MarkedText::markup(family.placeholder_in_text(kind))};
}

/// Cuts the prompt's text at the media placeholders. The first image placeholder stands for the
/// first image, and so on, and likewise for videos.
void split_at_placeholders(const MarkedText& text, const Family& family, PromptPlan& plan) {
  std::map<std::size_t, int> item_at;
  std::map<MediaKind, std::size_t> searched_to;
  for (int index = 0; index < std::ssize(plan.items); ++index) {
    const MediaItem& item = plan.items[index];
    const std::string_view placeholder = family.placeholder(item.kind());
    const std::size_t at = text.find_markup(placeholder, searched_to[item.kind()]);
    if (at == kNowhere) {
      // Some templates write no placeholder if the user typed one, but we keep typed text as text.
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
MarkedText left_open(const MarkedText& rendered, const Message& last) {
  const auto* text =
      last.content.empty() ? nullptr : std::get_if<std::string>(&last.content.back());
  // A template may trim the text.
  const std::size_t end = text ? text->find_last_not_of(" \t\r\n") + 1 : 0;
  for (const std::size_t length : {text ? text->size() : 0, end}) {
    const std::size_t at = length > 0 ? rendered.rfind_plain(text->substr(0, length)) : kNowhere;
    if (at != kNowhere) return rendered.substr(0, at + length);
  }
  fail("the last message cannot be continued: the prompt does not end with its text");
}

/// A template turns thinking on by opening the block itself, and off by writing an empty one.
AnswerSyntax::Reasoning reasoning_after(const MarkedText& prompt, const ReasoningFormat& format) {
  std::string_view text = prompt.str();
  text = text.substr(0, text.find_last_not_of(" \n") + 1);
  using enum AnswerSyntax::Reasoning;
  if (text.ends_with(format.start)) return kOpen;
  return text.ends_with(format.end) ? kNone : kOptional;
}

void find_image_runs(std::span<MediaItem> items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].set_run_index(std::nullopt);
    if (i == 0 || !items[i].can_follow(items[i - 1])) continue;
    const int previous = items[i - 1].run_index().value_or(0);
    items[i - 1].set_run_index(previous);
    items[i].set_run_index(previous + 1);
  }
}

/// Opens, probes and lays out one media part.
MediaItem& add_item(const Media& part, const std::string& place, const MediaOptions& options,
                    const std::stop_token& stop, PromptPlan& plan) {
  const Model& model = *plan.model;
  const MediaOptions own = part.options.over(options);
  PipeOptions pipe{.end = own.end, .track = own.video_track};
  if (model.on_wait) {
    pipe.on_wait = [&](const Diagnostic& note) { model.on_wait(note.text(model.spelling)); };
  }
  in_part(place, [&] {
    options::check(own);
    plan.items.emplace_back(open_part(part, place, pipe, stop), *model.family, options);
  });
  return plan.items.back();
}

/// Tells the model what its answer must be. Returns the template's `tools` variable, or null.
nlohmann::ordered_json add_form_and_tools(const Request& request, PromptPlan& plan,
                                          std::vector<ChatTemplate::Message>& turns) {
  const Model& model = *plan.model;
  AnswerSyntax& syntax = plan.answer_syntax;
  choose_tools(request, model.tool_support, syntax, plan.request_warnings);
  const bool reads_schemas = model.family->reads_schemas();
  const auto add_hint = [&](const char* part, const StructuredOutputs& form) {
    const std::string hint =
        in_part(part, [&] { return form_hint(form, request.messages, reads_schemas); });
    if (hint.empty()) return;
    // The grammar holds without the hint, so a long one must not crowd out the question.
    const bool has_room = std::ssize(model.tokenize(plain_text(hint))) <= model.context_length / 2;
    if (has_room) add_instruction(hint, turns);
  };

  // With no tool to choose, a small model need only be told of the arguments.
  const bool is_only_arguments = !reads_schemas && syntax.must_call() && syntax.tools.size() == 1;
  if (!syntax.must_call()) {
    add_hint("structured_outputs", request.sampling.structured_outputs);
  } else if (is_only_arguments && !syntax.tools.front().parameters.empty()) {
    add_hint("tools", {.json = syntax.tools.front().parameters});
  }
  const bool shows_tools = !syntax.tools.empty() && !is_only_arguments;
  return add_tools(request, model.tool_support, shows_tools, turns);
}

/// Returns what the chat template makes of the messages, and adds their media to the plan.
MarkedText render_chat(const Request& request, const std::stop_token& stop, PromptPlan& plan) {
  if (request.messages.empty()) fail("the conversation has no messages");
  const Model& model = *plan.model;
  std::vector<ChatTemplate::Message> turns;
  int answers = 0;
  for (const Message& message : request.messages) {
    answers += message.role == "assistant";
    std::vector<ChatTemplate::Part> parts;
    if (message.content.empty()) {
      if (message.tool_calls.empty()) fail("a message from '{}' has no content", message.role);
      parts.push_back({.type = "text"});
    }
    for (const MessagePart& part : message.content) {
      if (const auto* text = std::get_if<std::string>(&part)) {
        parts.push_back({.type = "text", .text = plain_text(*text)});
        continue;
      }
      const auto* file = std::get_if<MediaFile>(&part);
      const Media media = file ? Media{*file} : std::get<Media>(part);
      // A link is named after its place in the body that it came from, which may have other shapes.
      const std::string place =
          link_of(media) && !media.name.empty()
              ? media.name
              : fmt::format("messages[{}].content[{}]", turns.size(), parts.size());
      MediaItem& item = add_item(media, place, request.media, stop, plan);
      item.set_answers_before(answers);
      parts.push_back(template_part(*model.family, item.kind()));
    }
    turns.push_back({message.role, std::move(parts)});
  }
  const nlohmann::ordered_json tools = add_form_and_tools(request, plan, turns);

  using enum ChatEnding;
  MarkedText text =
      model.chat_template.render(turns, request.ending == kGenerationPrompt,
                                 request.template_arguments, tools.is_null() ? nullptr : &tools);
  model.check_length(text);
  if (request.ending == kContinueFinalMessage) return left_open(text, request.messages.back());
  if (model.reasoning_format) {
    plan.answer_syntax.reasoning_format = *model.reasoning_format;
    plan.answer_syntax.reasoning = reasoning_after(text, *model.reasoning_format);
  }
  return text;
}

/// Returns the prompt's text, and adds its media to the plan.
MarkedText read_raw_prompt(const RawPrompt& prompt, const MediaOptions& options,
                           const std::stop_token& stop, PromptPlan& plan) {
  MarkedText text = markup_of(prompt, *plan.model);
  if (text.empty()) fail("the prompt is empty");
  plan.model->check_length(text);
  for (const Media& part : prompt.media) {
    add_item(part, fmt::format("prompt.media[{}]", plan.items.size()), options, stop, plan);
  }
  check_placeholder_counts(text, plan.items, *plan.model->family);
  return text;
}

}  // namespace

PromptPlan::PromptPlan(std::shared_ptr<const Model> for_model, const Request& request,
                       const std::stop_token& stop)
    : model(std::move(for_model)) {
  const Stopwatch stopwatch;
  options::check(request.media);
  const auto* raw = std::get_if<RawPrompt>(&request.prompt);
  if (raw && !request.tools.empty()) fail("tools need messages, and this request has a prompt");
  const auto* ids = raw ? std::get_if<std::vector<TokenId>>(&raw->content) : nullptr;
  if (ids && raw->media.empty()) {
    *this = PromptPlan(model, *ids);
    return;
  }
  const MarkedText text =
      raw ? read_raw_prompt(*raw, request.media, stop, *this) : render_chat(request, stop, *this);
  answer_syntax.follows_colon = text.str().ends_with(':');
  split_at_placeholders(text, *model->family, *this);
  assemble();
  shrink_images_to_fit(model->context_length);
  time_taken = stopwatch.elapsed();
}

PromptPlan::PromptPlan(std::shared_ptr<const Model> for_model, std::vector<TokenId> tokens)
    : model(std::move(for_model)), length(static_cast<int>(tokens.size())), max_length(length) {
  if (tokens.empty()) fail("the prompt is empty");
  answer_syntax.follows_colon = model->tokenizer.bytes(tokens.back()).ends_with(':');
  segments.emplace_back(std::move(tokens));
}

void PromptPlan::assemble() {
  if (items.empty() && !segments.empty()) return;
  find_image_runs(items);
  segments.clear();
  std::int64_t counted = 0;
  std::int64_t uncounted = 0;
  // Adjacent texts are tokenized together, since one token may span their boundary.
  MarkedText pending = texts.front();
  const auto end_text = [&] {
    const std::vector<TokenId>& tokens = tokenize_once(std::exchange(pending, {}));
    counted += std::ssize(tokens);
    segments.emplace_back(tokens);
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
  length = static_cast<int>(std::min(counted, kMost));
  max_length = static_cast<int>(std::min(counted + uncounted, kMost));
  if (max_length == 0) fail("the chat template gives an empty prompt");
}

const std::vector<TokenId>& PromptPlan::tokenize_once(MarkedText text) {
  if (const auto found = tokenized_.find(text); found != tokenized_.end()) return found->second;
  std::vector<TokenId> tokens = model->tokenize(text);
  return tokenized_.emplace(std::move(text), std::move(tokens)).first->second;
}

void PromptPlan::shrink_images_to_fit(int limit) {
  if (length < limit) return;
  const int before = images_at_own_size;
  for (MediaItem& item : items) images_at_own_size += item.stop_enlarging() ? 1 : 0;
  if (images_at_own_size > before) assemble();
}

std::optional<Diagnostic> PromptPlan::overflow(std::optional<int> memory_limit) const {
  const int limit = std::min(model->context_length, memory_limit.value_or(model->context_length));
  if (length < limit) return std::nullopt;
  const int excess = length - limit + 1;
  const bool short_of_memory = limit < model->context_length;

  // A remedy is suggested only if it could remove the whole excess.
  int text_tokens = items.empty() ? length : 0;
  if (!items.empty()) {
    for (const MarkedText& text : texts) text_tokens += std::ssize(model->tokenize(text));
  }
  std::vector<Remedy> remedies;
  if (2 * text_tokens > length || length - text_tokens <= excess)
    remedies.push_back({"shorten the text"});
  if (length - text_tokens > excess) {
    std::vector<Remedy> for_media = media_remedies();
    if (for_media.empty()) for_media = {{"give fewer files"}};
    remedies.insert(remedies.end(), for_media.begin(), for_media.end());
  }
  if (const int longest = model->family->context_length(); !short_of_memory && length < longest) {
    remedies.push_back({"raise", "max_model_len", fmt::format("(up to {})", longest)});
  }
  if (short_of_memory) {
    remedies.insert(remedies.end(), {{"raise", "kv_cache_memory_bytes"}, {"raise", "max_memory"}});
  }
  return Diagnostic{
      .kind = ErrorKind::kContextLength,
      .cause = fmt::format("{}{}: the prompt's {} tokens are {} too many to hold an answer",
                           context_limit_phrase(limit), short_of_memory ? " in the KV cache" : "",
                           length, excess),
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
  std::vector<Diagnostic> all = request_warnings;
  for (const MediaItem& item : items) std::ranges::move(item.warnings(), std::back_inserter(all));
  if (images_at_own_size > 0) {
    all.push_back(
        {.cause = fmt::format(
             "to fit the context, {} image(s) were not enlarged as is usual for this model",
             images_at_own_size)});
  }
  return all;
}

AnswerSyntax PromptPlan::syntax_with(const SamplingOptions& sampling) const {
  AnswerSyntax syntax = answer_syntax;
  if (!syntax.must_call()) syntax.text = sampling.structured_outputs;
  return syntax;
}

std::vector<TokenId> PromptPlan::token_ids() const {
  std::int64_t media_tokens = 0;
  for (const MediaItem& item : items) media_tokens += item.layout().extent().tokens();
  if (const int most = std::max(model->context_length, 1 << 18); media_tokens > most) {
    fail("the prompt's {} tokens of media are more than the {} that can be listed", media_tokens,
         most);
  }
  std::vector<TokenId> ids;
  for (const Segment& segment : segments) {
    if (const auto* media = std::get_if<MediaSegment>(&segment)) {
      const std::string_view spelling = model->family->media_token(items[media->item].kind());
      const TokenId placeholder = model->tokenizer.added_token(spelling).value_or(0);
      ids.insert(ids.end(), media->run.times.size() * media->grid.group_size(), placeholder);
    } else {
      std::ranges::copy(std::get<std::vector<TokenId>>(segment), std::back_inserter(ids));
    }
  }
  return ids;
}

}  // namespace stillframe
