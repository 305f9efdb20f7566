#include "engine/model.h"

#include "base/file.h"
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
  for (const char* name : {"bos_token", "eos_token", "pad_token", "unk_token"}) {
    const auto token = tokenizer_config.has_section(name)
                           ? tokenizer_config.section(name).find<std::string>("content")
                           : tokenizer_config.find<std::string>(name);
    if (token) tokens[name] = *token;
  }
  return tokens;
}

ChatTemplate load_chat_template(const Repository& repository,
                                const std::optional<std::string>& replacement) {
  const Config tokenizer_config = load_optional(repository, "tokenizer_config.json");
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

std::vector<TokenId> load_stop_tokens(const Repository& repository, const Tokenizer& tokenizer) {
  auto tokens = load_optional(repository, "generation_config.json")
                    .get<std::vector<TokenId>>("eos_token_id", {});
  auto named = named_tokens(load_optional(repository, "tokenizer_config.json"));
  if (const auto token = tokenizer.added_token(named["eos_token"])) tokens.push_back(*token);
  return tokens;
}

}  // namespace

Model::Model(const ModelOptions& options)
    : repository(open_repository(
          options.model, {.revision = options.revision, .on_progress = options.on_progress})),
      family(open_family(*repository)),
      context_length(choose_context_length(*family, options.max_model_len)),
      tokenizer(repository->get("tokenizer.json")),
      chat_template(load_chat_template(*repository, options.chat_template)),
      stop_tokens(load_stop_tokens(*repository, tokenizer)),
      on_progress(options.on_progress) {}

}  // namespace stillframe
