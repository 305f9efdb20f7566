#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/matrix_source.h"
#include "checkpoint/repository.h"

namespace stillframe {

/// A model's tensors by name.
class Weights {
 public:
  virtual ~Weights() = default;

  virtual std::vector<std::string> names() const = 0;
  virtual bool contains(const std::string& name) const = 0;
  /// If so, a source fails once its file has been written to.
  virtual bool reads_files() const { return false; }

  /// The tensor, which must exist with exactly this shape, as float32. Its first axis gives the
  /// rows and the others the columns; a vector is one row. The source may outlive this object.
  virtual MatrixSource get(const std::string& name, const std::vector<int>& shape) const = 0;
};

/// The files that `open_safetensors` would read tensors from, if any. They are not downloaded.
std::set<std::string> weight_files(const Repository& repository);

/// Opens model.safetensors or its shards, and checks that each file is whole. The weights are the
/// last files that a model needs, so this also marks the repository as whole.
std::unique_ptr<Weights> open_safetensors(const Repository& repository);

}  // namespace stillframe
