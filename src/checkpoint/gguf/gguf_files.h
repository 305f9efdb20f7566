#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/repository.h"

namespace stillframe {

/// A model's name, in any of llama.cpp's forms: "owner/model:Q4_K_M", "folder:Q8_0" or
/// "folder/x.gguf".
struct GgufName {
  std::string repository;
  std::optional<std::string> choice{};  ///< A type, or a file in the repository.

  static GgufName parse(const std::string& model);
};

/// Names of files in one repository.
struct GgufFiles {
  std::vector<std::string> decoder;  ///< A large one is split into several.
  std::string mmproj;                ///< The vision encoder and its projector.
};

/// Nothing if the model is not in GGUF. Without a choice, a repository whose name ends in "GGUF"
/// gives its Q4_K_M, as in llama.cpp.
std::optional<GgufFiles> choose_gguf_files(const Repository& repository, const GgufName& name,
                                           const std::optional<std::string>& mmproj);

}  // namespace stillframe
