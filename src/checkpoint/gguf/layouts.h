#pragma once

#include <string_view>

#include "checkpoint/gguf/settings.h"

namespace stillframe::gguf {

/// Undoes what the converter did to the tensor that it named `name`: it reorders some to suit ggml,
/// and works out constants in others.
MatrixSource undo_conversion(const ModelHeaders& headers, std::string_view name,
                             MatrixSource matrix);

}  // namespace stillframe::gguf
