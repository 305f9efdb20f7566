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

  /// The tensor as a float32 matrix. Fails unless it exists with exactly this shape. The first axis
  /// becomes the rows and the others are flattened into columns; a vector is one row. The source
  /// may outlive this object.
  virtual MatrixSource get(const std::string& name, const std::vector<int>& shape) const = 0;
};

/// The names of the safetensors files that hold the weights, if any. They are not downloaded.
std::set<std::string> weight_files(const Repository& repository);

/// Opens model.safetensors or its shards, and checks that none is truncated. The weights are the
/// last files that a model needs, so this also calls `Repository::mark_whole`.
std::unique_ptr<Weights> open_safetensors(const Repository& repository);

}  // namespace stillframe
