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
    fail("--max-model-len: must be from 2 to the model's own {}, not {}", family.context_length(),
         length);
  }
  return length;
}

/// bos_token and its like, each saved either as a string or as an object with more detail.
ChatTemplate::Variables named_tokens(const Config& tokenizer_config) {
  ChatTemplate::Variables tokens;
  for (const std::string& name : tokenizer_config.keys()) {
    if (!name.ends_with("_token") || tokenizer_config.raw(name)->is_boolean()) continue;
    const auto token = tokenizer_config.has_section(name)
                           ? tokenizer_config.section(name).find<std::string>("content")
                           : tokenizer_config.find<std::string>(name);
    if (token) tokens[name] = *token;
  }
  return tokens;
}

ChatTemplate load_chat_template(const Repository& repository, const Config& tokenizer_config,
                                const std::optional<std::string>& replacement) {
  const auto variables = named_tokens(tokenizer_config);
  if (replacement) return {*replacement, "--chat-template", variables};
  if (const auto file = repository.find("chat_template.json")) {
    return {Config::load(*file).get<std::string>("chat_template"), file->string(), variables};
  }
  if (const auto file = repository.find("chat_template.jinja")) {
    return {read_file(*file), file->string(), variables};
  }
  if (const auto source = tokenizer_config.find<std::string>("chat_template")) {
    return {*source, repository.get("tokenizer_config.json").string(), variables};
  }
  fail("{}: the model has no chat template; give one with --chat-template", repository.name());
}

/// Without a generation config, transformers takes these from the model's own.
std::vector<TokenId> read_eos_ids(const Repository& repository, const Config& generation_config) {
  const Config model = Config::load(repository.get("config.json"));
  for (const Config& config : {generation_config, model, model.section("text_config")}) {
    if (config.contains("eos_token_id")) return config.get<std::vector<TokenId>>("eos_token_id");
  }
  return {};
}

std::vector<TokenId> read_stop_tokens(const Repository& repository, const Config& generation_config,
                                      const Config& tokenizer_config, const Tokenizer& tokenizer) {
  auto tokens = read_eos_ids(repository, generation_config);
  auto named = named_tokens(tokenizer_config);
  if (const auto token = tokenizer.added_token(named["eos_token"])) tokens.push_back(*token);
  return tokens;
}

}  // namespace

Model::Model(const ModelOptions& options)
    : repository(std::make_unique<TrackedRepository>(open_repository(
          options.model, {.revision = options.revision, .on_progress = options.on_progress}))),
      family(open_family(*repository)),
      context_length(choose_context_length(*family, options.max_model_len)),
      tokenizer(repository->get("tokenizer.json"), repository->find("tokenizer_config.json")),
      tokenizer_config(load_optional(*repository, "tokenizer_config.json")),
      generation_config(load_optional(*repository, "generation_config.json")),
      chat_template(load_chat_template(*repository, tokenizer_config, options.chat_template)),
      stop_tokens(read_stop_tokens(*repository, generation_config, tokenizer_config, tokenizer)),
      on_progress(options.on_progress) {}

void Model::check_length(const MarkedText& text) const {
  // Prose has about 4 bytes to a token, and only runs of one character come near 32.
  const std::int64_t most = std::max(kMebibyte, std::int64_t{32} * context_length);
  if (std::ssize(text.str()) > most) {
    fail("the prompt's {} of text are too much for the context of {} tokens; shorten the text",
         format_bytes(std::ssize(text.str())), context_length);
  }
}

std::vector<TokenId> Model::tokenize(const MarkedText& text) const {
  check_length(text);
  return tokenizer.encode(text);
}

}  // namespace stillframe
