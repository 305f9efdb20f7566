#pragma once

#include "platform/platform.h"

namespace stillframe {

/// One row of a tensor that a `HostPlatform` made.
inline float* host_row(const Tensor& x, int row) {
  return static_cast<float*>(x.memory()) + x.offset() + row * x.stride();
}

/// What platforms share that keep their tensors in ordinary memory, as float32.
class HostPlatform : public Platform {
 public:
  /// Has nothing to limit, unless `allocate` recycles.
  void limit_workspace(std::int64_t /*bytes*/) override {}
  void set_interlude(std::function<void()> interlude) override {
    interlude_ = std::move(interlude);
  }
  Tensor upload(std::span<const float> values, int columns) override;
  void download_to(const Tensor& x, std::span<float> out) override;
  Tensor gather(const Tensor& x, std::span<const int> rows) override;
  void scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) override;
  Tensor join_columns(std::span<const Tensor> parts) override;
  Tensor add(const Tensor& x, const Tensor& y) override;

 protected:
  /// A contiguous tensor whose contents are undefined.
  virtual Tensor allocate(int rows, int columns) = 0;

  void interlude() const {
    if (interlude_) interlude_();
  }

 private:
  std::function<void()> interlude_;
};

}  // namespace stillframe
