#pragma once

#include <optional>
#include <string>

#include "checkpoint/gguf/settings.h"

namespace stillframe::gguf {

/// The converter's name for a tensor that transformers calls `name`. An expert gets that of the
/// tensor that holds all experts. The file may have the tensor in another form, or not at all.
std::optional<std::string> converted_name(const ModelHeaders& headers, const std::string& name);

}  // namespace stillframe::gguf
