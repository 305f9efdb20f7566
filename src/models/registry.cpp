#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/error.h"
#include "models/family.h"
#include "models/gemma/gemma3.h"
#include "models/gemma4/gemma4.h"
#include "models/nemotron/nemotron.h"
#include "models/qwen/qwen_vl.h"
#include "models/smolvlm/smolvlm.h"

namespace stillframe {
namespace {

using Opener = std::unique_ptr<Family> (*)(const Repository&, const Config&);

const std::map<std::string, Opener>& openers() {
  static const std::map<std::string, Opener> by_model_type{
      {"gemma3", open_gemma3},         {"NemotronH_Nano_VL_V2", open_nemotron},
      {"qwen2_vl", open_qwen2_vl},     {"qwen2_5_vl", open_qwen2_5_vl},
      {"qwen3_vl", open_qwen3_vl},     {"smolvlm", open_smolvlm},
      {"qwen3_vl_moe", open_qwen3_vl}, {"qwen3_5", open_qwen3_5},
      {"qwen3_5_moe", open_qwen3_5},   {"gemma4", open_gemma4},
  };
  return by_model_type;
}

}  // namespace

bool is_supported_model_type(const std::string& model_type) {
  return openers().contains(model_type);
}

std::unique_ptr<Family> open_family(const Repository& repository) {
  const auto& by_model_type = openers();
  const Config config = Config::load(repository.get("config.json"));
  const auto model_type = config.get<std::string>("model_type");
  const auto found = by_model_type.find(model_type);
  if (found == by_model_type.end()) {
    std::vector<std::string_view> known;
    known.reserve(by_model_type.size());
    for (const auto& [name, opener] : by_model_type) known.push_back(name);
    const auto classes = config.get<std::vector<std::string>>("architectures", {model_type});
    fail("{}: the architecture {} (model_type '{}') is not supported; Stillframe runs {}",
         repository.name(), fmt::join(classes, ", "), model_type, fmt::join(known, ", "));
  }
  return found->second(repository, config);
}

}  // namespace stillframe
