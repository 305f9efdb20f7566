#pragma once

#include <nlohmann/json.hpp>

#include "checkpoint/gguf/header.h"

namespace stillframe::gguf {

/// The headers of a decoder and of its mmproj.
struct ModelHeaders {
  Config text;
  Config vision;
  TensorInfos tensors;  ///< Of both.

  std::string architecture() const { return text.get<std::string>("general.architecture"); }
  /// A decoder's keys begin with its architecture.
  std::string key(std::string_view name) const { return architecture() + "." + std::string(name); }
  int count(std::string_view name) const { return text.count(key(name)); }
  /// Without the layers that only guess tokens ahead.
  int layers() const { return count("block_count") - text.get(key("nextn_predict_layers"), 0); }
  const TensorInfo& tensor(const std::string& name) const;
};

struct Settings {
  nlohmann::json config;     ///< config.json
  nlohmann::json processor;  ///< processor_config.json
};

/// What the converter read, as far as it wrote that down. The rest is as in the family's releases.
Settings rebuild_settings(const ModelHeaders& headers);

}  // namespace stillframe::gguf
