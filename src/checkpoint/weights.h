#pragma once

#include <string>
#include <vector>

#include "base/matrix_source.h"

namespace stillframe {

/// A model's tensors, by the names that transformers gives them, whatever form they are stored in.
/// Each expert has its own: "experts.7.up_proj.weight".
class Weights {
 public:
  virtual ~Weights() = default;

  virtual bool contains(const std::string& name) const = 0;

  /// The tensor as a float32 matrix. Fails unless it exists with exactly this shape. The first axis
  /// becomes the rows and the others are flattened into columns; a vector is one row. The source
  /// may outlive this object.
  virtual MatrixSource get(const std::string& name, const std::vector<int>& shape) const = 0;

  /// The tensors that the files hold.
  virtual std::vector<std::string> names() const = 0;
  /// Those of them that `get` makes this one from.
  virtual std::vector<std::string> stored_as(const std::string& name) const { return {name}; }
};

}  // namespace stillframe
