#pragma once

#include <memory>
#include <set>

#include "checkpoint/gguf/gguf_files.h"
#include "checkpoint/weights.h"

namespace stillframe {

/// A model in llama.cpp's format, shown as the checkpoint that it was converted from. Its config,
/// tokenizer and chat template are rebuilt from the files' headers, which are all that it downloads
/// until the weights are opened.
class GgufModel final : public Repository {
 public:
  /// `source` must outlive this.
  GgufModel(std::string name, const Repository& source, const GgufFiles& files);
  ~GgufModel() override;

  const std::string& name() const override { return name_; }
  std::optional<std::filesystem::path> find(const std::string& file) const override;

  std::set<std::string> weight_files() const;
  std::unique_ptr<Weights> open_weights() const;
  /// The size of this matrix's groups, if it is in 4 bits.
  std::optional<int> group_size(const std::string& name, const std::vector<int>& shape) const;

 private:
  struct Parts;

  std::string name_;
  const Repository& source_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stillframe
