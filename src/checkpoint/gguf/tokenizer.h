#pragma once

#include <nlohmann/json_fwd.hpp>

#include "checkpoint/config.h"

namespace stillframe::gguf {

// The files of these names, from a GGUF's metadata.
nlohmann::json tokenizer_json(const Config& metadata);
nlohmann::json tokenizer_config_json(const Config& metadata);
nlohmann::json generation_config_json(const Config& metadata);

}  // namespace stillframe::gguf
