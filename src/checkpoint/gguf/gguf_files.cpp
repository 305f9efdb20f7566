#include "checkpoint/gguf/gguf_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>

#include "base/error.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".gguf";
/// The parts of a split file end in "-00001-of-00003.gguf".
constexpr std::size_t kPartSuffixLength = 20;

std::string in_lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter & 0xFF));
  return text;
}

struct Split {
  std::string stem;
  int part = 1;
  int parts = 1;

  explicit Split(const std::string& file) : stem(file.substr(0, file.size() - kExtension.size())) {
    if (file.size() <= kPartSuffixLength) return;
    const char* const suffix = &file[file.size() - kPartSuffixLength];
    if (suffix[0] != '-' || std::string_view(suffix + 6, 4) != "-of-") return;
    std::from_chars(suffix + 1, suffix + 6, part);
    std::from_chars(suffix + 10, suffix + 15, parts);
    stem.resize(file.size() - kPartSuffixLength);
  }

  /// Whether its name ends in this type, so that "F16" is not "BF16".
  bool has_type(const std::string& type) const {
    const std::string name = in_lower_case(stem);
    if (!name.ends_with(in_lower_case(type))) return false;
    return name.size() == type.size() ||
           std::isalnum(name[name.size() - type.size() - 1] & 0xFF) == 0;
  }
};

bool is_mmproj(const std::string& file) {
  return in_lower_case(fs::path(file).filename()).find("mmproj") != std::string::npos;
}

std::vector<std::string> of_type(std::vector<std::string> files, const std::string& type) {
  std::erase_if(
      files, [&](const std::string& file) { return file != type && !Split(file).has_type(type); });
  return files;
}

std::string choose_decoder(const Repository& repository, const std::vector<std::string>& files,
                           const std::optional<std::string>& choice) {
  const std::string type = choice.value_or("Q4_K_M");
  const std::vector<std::string> found = choice || files.size() > 1 ? of_type(files, type) : files;
  if (found.size() == 1) return found.front();
  fail("{}: has {} GGUF file for {}; add one of these to its name, after a colon: {}",
       repository.name(), found.empty() ? "no" : "more than one", type,
       fmt::join(found.empty() ? files : found, ", "));
}

/// Leaves only the files that pass `test`, unless none does.
template <class Test>
void prefer(std::vector<std::string>& files, const Test& test) {
  if (std::ranges::any_of(files, test)) std::erase_if(files, std::not_fn(test));
}

std::string choose_mmproj(const Repository& repository, const std::vector<std::string>& files,
                          const std::string& decoder, const std::optional<std::string>& choice) {
  if (files.empty())
    fail("{}: has no mmproj file, which holds the model's vision encoder", repository.name());
  std::vector<std::string> found = files;
  if (choice) {
    // It is named from inside the repository, or by any path that leads to it.
    std::erase_if(found, [&](const std::string& file) {
      std::error_code ignored;
      return file != *choice &&
             !fs::equivalent(fs::path(repository.name()) / file, *choice, ignored);
    });
  }
  // A folder may hold several models, and so may the folders below it.
  prefer(found, [&](const fs::path& file) {
    return file.parent_path() == fs::path(decoder).parent_path();
  });
  prefer(found, [](const fs::path& file) { return !file.has_parent_path(); });
  const std::string name = in_lower_case(fs::path(Split(decoder).stem).filename());
  const std::string model = name.substr(0, name.find_last_of("-."));
  prefer(found, [&](const std::string& file) {
    return in_lower_case(file).find(model) != std::string::npos;
  });
  for (const char* type : {"f16", "bf16", "f32", "q8_0"}) {
    if (auto typed = of_type(found, type); !typed.empty()) found = std::move(typed);
  }
  if (found.size() == 1) return found.front();
  fail_option("mmproj", "must name one of the files beside the model: {}", fmt::join(files, ", "));
}

}  // namespace

GgufName GgufName::parse(const std::string& model) {
  std::error_code ignored;
  const fs::path path(model);
  if (model.ends_with(kExtension) && fs::is_regular_file(path, ignored)) {
    return {path.has_parent_path() ? path.parent_path().string() : ".", path.filename()};
  }
  const std::size_t colon = model.rfind(':');
  if (colon == std::string::npos || fs::exists(path, ignored) ||
      model.find("://") != std::string::npos)
    return {model};
  return {model.substr(0, colon), model.substr(colon + 1)};
}

std::optional<GgufFiles> choose_gguf_files(const Repository& repository, const GgufName& name,
                                           const std::optional<std::string>& mmproj) {
  // To list a repository on the hub takes a request, so there its name must promise GGUF.
  std::error_code ignored;
  const bool is_local = fs::is_directory(name.repository, ignored);
  if (!name.choice && !is_local && !in_lower_case(name.repository).ends_with("gguf"))
    return std::nullopt;
  std::vector<std::string> decoders;
  std::vector<std::string> encoders;
  for (const std::string& file : repository.list()) {
    if (!name.choice && file.ends_with(".safetensors")) return std::nullopt;
    if (!file.ends_with(kExtension) || Split(file).part != 1) continue;
    (is_mmproj(file) ? encoders : decoders).push_back(file);
  }
  if (decoders.empty()) {
    if (!name.choice) return std::nullopt;
    fail("{}: has no model in GGUF, and so none of the type {}", repository.name(), *name.choice);
  }
  std::ranges::sort(decoders);
  std::ranges::sort(encoders);

  const std::string first = choose_decoder(repository, decoders, name.choice);
  GgufFiles files{{first}, choose_mmproj(repository, encoders, first, mmproj)};
  const Split split(first);
  for (int part = 2; part <= split.parts; ++part) {
    files.decoder.push_back(
        fmt::format("{}-{:05}-of-{:05}{}", split.stem, part, split.parts, kExtension));
  }
  return files;
}

}  // namespace stillframe
