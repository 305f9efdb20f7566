#pragma once

#include <memory>

#include "base/file.h"
#include "checkpoint/gguf/settings.h"
#include "checkpoint/weights.h"

namespace stillframe::gguf {

class GgufWeights final : public Weights {
 public:
  using Files = std::map<std::string, std::shared_ptr<const File>>;

  /// With no files, the matrices tell their shapes and grids, and cannot be read.
  GgufWeights(std::string model, ModelHeaders headers, Files files = {});

  bool contains(const std::string& name) const override { return !stored_as(name).empty(); }
  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override;
  std::vector<std::string> names() const override;
  std::vector<std::string> stored_as(const std::string& name) const override;

 private:
  MatrixSource stored(const std::string& name) const;
  /// The tensor of this name, from whichever others the converter has joined it to or split it
  /// into.
  MatrixSource gather(const std::string& name, int rows, std::optional<int> expert) const;
  std::vector<std::string> parts_of(const std::string& name) const;
  void check_partial_rope() const;

  std::string model_;
  ModelHeaders headers_;
  Files files_;
};

}  // namespace stillframe::gguf
