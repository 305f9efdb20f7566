#pragma once

#include <exception>
#include <mutex>

#include "base/error.h"
#include "base/matrix_source.h"
#include "stillframe/plugin.h"

namespace stillframe::plugin {

/// The callback through which a plugin's `pack` reads weights. No exception may pass through the
/// plugin, so the first one is held here, and rethrown once `pack` has returned.
class WeightReader {
 public:
  explicit WeightReader(const MatrixSource& weights) : weights_(weights) {}

  static StillframeError read(void* self, int first_row, int rows, float* out) {
    auto& reader = *static_cast<WeightReader*>(self);
    try {
      const MatrixSource& weights = reader.weights_;
      expect(first_row >= 0 && rows >= 0 && rows <= weights.rows - first_row,
             "a plugin that reads rows of the matrix");
      weights.read(first_row, {out, static_cast<std::size_t>(rows) * weights.columns});
      return nullptr;
    } catch (...) {
      std::call_once(reader.first_, [&] { reader.failure_ = std::current_exception(); });
      return "the weights could not be read";
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const MatrixSource& weights_;
  std::once_flag first_;
  std::exception_ptr failure_;
};

}  // namespace stillframe::plugin
