#include "platform/cpu/int8/fused_mlp.h"

#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

/// A layer, with the memory for its quantized input.
struct Operands {
  const Int8Matrix* matrix;
  const Tensor& bias;
  int rows;
  std::shared_ptr<void> scratch;

  Operands(const Int8Matrix* layer, const Tensor& its_bias, int its_rows, BufferPool& pool)
      : matrix(layer),
        bias(its_bias),
        rows(its_rows),
        scratch(layer ? pool.take(layer->scratch_bytes(rows)) : nullptr) {}

  Int8Matrix::QuantizedRows input() const { return {scratch.get(), rows}; }
};

/// Where a strip's first element lies among all of the hidden activations.
struct Origin {
  int row;
  int column;
};

/// Computes the layer's outputs from `origin` on, as far as `strip` reaches.
void fill_strip(const Operands& layer, Origin origin, LinearOptions options, const Tensor& strip) {
  expect(origin.column % layer.matrix->panel_width() == 0, "a strip that starts at a panel");
  if (layer.bias) options.bias = layer.bias.slice(origin.column, strip.columns());
  Block block;  // Filled field by field, since an initializer would zero all of `sums`.
  block.rows = strip.rows();
  block.panel_width = layer.matrix->panel_width();
  block.prefetch_row_count = 0;
  for (int panel = 0; panel * block.panel_width < strip.columns(); ++panel) {
    // The sums are placed within the whole product, and the epilogue within the strip.
    block.first_row = origin.row;
    block.panel = origin.column / block.panel_width + panel;
    layer.matrix->sum(layer.input(), block);
    block.first_row = 0;
    block.panel = panel;
    finish_block(block, options, strip);
  }
}

}  // namespace

FusedMlp::FusedMlp(const MlpLayers& layers, int rows, const Threads& threads)
    : layers_(layers),
      rows_(rows),
      threads_(threads),
      activated_(dynamic_cast<const Int8Matrix*>(layers.activated.weights)),
      gate_(dynamic_cast<const Int8Matrix*>(layers.gate.weights)),
      down_(dynamic_cast<const Int8Matrix*>(layers.down.weights)) {}

bool FusedMlp::is_worthwhile() const {
  constexpr int kTasksPerThread = 8;
  return rows_ >= Block::kMaxRows && activated_ && down_ && (gate_ || !layers_.gate.weights) &&
         tasks() >= kTasksPerThread * threads_.count();
}

void FusedMlp::run(const Tensor& x, const Tensor& residual, const Tensor& y,
                   BufferPool& pool) const {
  expect(x.columns() == activated_->inputs(), "as many inputs as the weights have");
  const Operands activated(activated_, layers_.activated.bias, rows_, pool);
  const Operands gate(gate_, layers_.gate.bias, rows_, pool);
  const Operands down(down_, layers_.down.bias, rows_, pool);
  threads_.for_each_row(rows_, [&](int row) {
    activated_->quantize(host_span(x, row), row, 0, activated.input());
    if (gate_) gate_->quantize(host_span(x, row), row, 0, gate.input());
  });

  const int width = strip_width();
  const int height = Block::kMaxRows;
  const int all_rows = threads_.count() * height;
  const Tensor room(pool.take(sizeof(float) * all_rows * width), all_rows, width);
  threads_.run(tasks(), [&](int task) {
    const Origin origin{task / strips() * height, task % strips() * width};
    const Tensor strip =
        room.slice_rows(Threads::own_index() * height, std::min(height, rows_ - origin.row))
            .slice(0, std::min(width, down_->inputs() - origin.column));
    if (gate_) fill_strip(gate, origin, {}, strip);
    fill_strip(activated, origin,
               {.activation = layers_.activation, .gate = gate_ ? strip : Tensor()}, strip);
    for (int row = 0; row < strip.rows(); ++row) {
      down_->quantize(host_span(strip, row), origin.row + row, origin.column, down.input());
    }
  });
  down_->multiply(down.input(), {.bias = down.bias, .residual = residual}, y, threads_);
}

}  // namespace stillframe::cpu
