#include "engine/model.h"

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/numbers.h"
#include "models/settings.h"

namespace stillframe {
namespace {

int choose_context_length(const Family& family, std::optional<int> wanted) {
  const int length = wanted.value_or(family.context_length());
  if (length < 2 || length > family.context_length()) {
    fail_option("max_model_len", "must be from 2 to the model's own {}, not {}",
                family.context_length(), length);
  }
  return length;
}

/// As in transformers, a checkpoint with no generation_config.json has those settings in
/// config.json, at the top or with the decoder's.
Config load_generation_config(const Repository& repository) {
  if (const auto file = repository.find("generation_config.json")) return Config::load(*file);
  const Config config = Config::load(repository.get("config.json"));
  return config.contains("eos_token_id") ? config : config.section("text_config");
}

/// Reads bos_token, eos_token and their like. Each is saved as a string or as an object.
ChatTemplate::Variables named_tokens(const Repository& repository, const Config& tokenizer_config) {
  // transformers reads the older file, and lets it win, unless the newer lists the added tokens.
  const Config older = tokenizer_config.contains("added_tokens_decoder")
                           ? Config()
                           : load_optional(repository, "special_tokens_map.json");
  ChatTemplate::Variables tokens;
  for (const Config& config : {tokenizer_config, older}) {
    for (const std::string& name : config.keys()) {
      if (!name.ends_with("_token") || config.raw(name)->is_boolean()) continue;
      const auto token = config.has_section(name)
                             ? config.section(name).find<std::string>("content")
                             : config.find<std::string>(name);
      if (token) tokens[name] = *token;
    }
  }
  return tokens;
}

struct TemplateSource {
  std::string text;
  std::string origin;
};

/// Reads a file's `chat_template` setting, which is a template or a list of named templates.
std::optional<TemplateSource> template_in(const std::filesystem::path& file) {
  const Config config = Config::load(file);
  const nlohmann::json* setting = config.raw("chat_template");
  if (setting == nullptr) return std::nullopt;
  if (!setting->is_array()) return {{config.get<std::string>("chat_template"), file.string()}};
  for (const Config& entry : config.sections("chat_template")) {
    if (entry.get<std::string>("name") != "default") continue;
    return {{entry.get<std::string>("template"), file.string()}};
  }
  return std::nullopt;
}

/// Looks in the same files as transformers' processors, and in the same order.
std::optional<TemplateSource> find_chat_template(const Repository& repository) {
  for (const std::string name : {"processor_config.json", "chat_template.json",
                                 "chat_template.jinja", "tokenizer_config.json"}) {
    const auto file = repository.find(name);
    if (!file) continue;
    if (name.ends_with(".jinja")) return {{read_file(*file), file->string()}};
    if (auto source = template_in(*file)) return source;
  }
  return std::nullopt;
}

ChatTemplate load_chat_template(const Repository& repository, const Config& tokenizer_config,
                                const ModelOptions& options) {
  const auto variables = named_tokens(repository, tokenizer_config);
  if (options.chat_template) {
    // The model's own templates are still fetched, so that a later run can work offline.
    for (const char* name : {"chat_template.json", "chat_template.jinja"}) repository.find(name);
    return {*options.chat_template, options.spelling("chat_template"), variables};
  }
  const std::optional<TemplateSource> source = find_chat_template(repository);
  if (!source) {
    fail({.subject = repository.name(),
          .cause = "the model has no chat template",
          .remedies = {{"give one with", "chat_template"}}});
  }
  return {source->text, source->origin, variables};
}

std::vector<TokenId> read_stop_tokens(const Config& generation_config,
                                      ChatTemplate::Variables named, const Tokenizer& tokenizer) {
  auto tokens = generation_config.get<std::vector<TokenId>>("eos_token_id", {});
  if (const auto token = tokenizer.added_token(named["eos_token"])) tokens.push_back(*token);
  return tokens;
}

std::optional<ReasoningFormat> detect_reasoning_format(const ChatTemplate& chat_template,
                                                       const ModelOptions& options) {
  for (const ReasoningFormat& format : {kThinkTags, kThoughtChannel}) {
    if (chat_template.mentions(format.end)) return format;
  }
  return options.parses_reasoning ? std::optional(kThinkTags) : std::nullopt;
}

}  // namespace

std::string context_limit_phrase(int tokens) {
  return fmt::format("This model's maximum context length is {} tokens", tokens);
}

Model::Model(const ModelOptions& options)
    : checkpoint(options.model,
                 {{options.revision, options.on_progress}, options.lora, options.mmproj}),
      repository(&checkpoint.files()),
      family(open_family(*repository)),
      context_length(choose_context_length(*family, options.max_model_len)),
      tokenizer(repository->get("tokenizer.json"), repository->find("tokenizer_config.json")),
      tokenizer_config(load_optional(*repository, "tokenizer_config.json")),
      generation_config(load_generation_config(*repository)),
      chat_template(load_chat_template(*repository, tokenizer_config, options)),
      stop_tokens(read_stop_tokens(generation_config, named_tokens(*repository, tokenizer_config),
                                   tokenizer)),
      tool_support(detect_tool_support(chat_template, tokenizer)),
      reasoning_format(detect_reasoning_format(chat_template, options)),
      grammars(tokenizer, stop_tokens),
      on_progress(options.on_progress),
      on_wait(options.on_wait),
      spelling(options.spelling) {}

void Model::check_length(const MarkedText& text) const {
  // Prose has about 4 bytes to a token, and only runs of one character come near 32.
  const std::int64_t most = std::max(kMebibyte, std::int64_t{32} * context_length);
  if (std::ssize(text.str()) > most) {
    fail({.kind = ErrorKind::kContextLength,
          .cause = fmt::format("{}: the prompt's {} of text are too much",
                               context_limit_phrase(context_length),
                               format_bytes(std::ssize(text.str()))),
          .remedies = {{"shorten the text"}}});
  }
}

std::vector<TokenId> Model::tokenize(const MarkedText& text) const {
  check_length(text);
  return tokenizer.encode(text);
}

}  // namespace stillframe
