#include "plugin/weights.h"

#include <algorithm>
#include <exception>
#include <mutex>

#include "base/numbers.h"

namespace stillframe::plugin {
namespace {

/// The callbacks through which a plugin's `pack` reads weights. No exception may pass through the
/// plugin, so the first one is held here, and rethrown once `pack` has returned.
class WeightReader {
 public:
  explicit WeightReader(const MatrixSource& weights) : weights_(weights) {}

  static StillframeError read(void* self, int first_row, int rows, float* out) {
    return static_cast<WeightReader*>(self)->with_rows(
        first_row, rows, [&](const MatrixSource& weights, std::size_t count) {
          weights.read(first_row, {out, count * weights.columns});
        });
  }

  static StillframeError read_levels(void* self, int first_row, int rows, std::uint8_t* levels,
                                     StillframeGroupScale* scales) {
    static_assert(sizeof(GridScale) == sizeof(StillframeGroupScale) &&
                  offsetof(GridScale, offset) == offsetof(StillframeGroupScale, offset));
    return static_cast<WeightReader*>(self)->with_rows(
        first_row, rows, [&](const MatrixSource& weights, std::size_t count) {
          const Grid& grid = weights.grid.value();
          grid.read(first_row, {levels, count * weights.columns},
                    {reinterpret_cast<GridScale*>(scales),
                     count * ceil_div(weights.columns, grid.group_size)});
        });
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  StillframeError with_rows(int first_row, int rows, const auto& read_them) {
    try {
      expect(first_row >= 0 && rows >= 0 && rows <= weights_.rows - first_row,
             "a plugin that reads rows of the matrix");
      read_them(weights_, rows);
      return nullptr;
    } catch (...) {
      std::call_once(first_, [&] { failure_ = std::current_exception(); });
      return "the weights could not be read";
    }
  }

  const MatrixSource& weights_;
  std::once_flag first_;
  std::exception_ptr failure_;
};

StillframePack checked_pack(const Dispatcher& plugin, const MatrixSource& weights,
                            Precision precision, WeightReader* reader) {
  const StillframePack as_floats{.size = sizeof(StillframePack),
                                 .outputs = weights.rows,
                                 .inputs = weights.columns,
                                 .precision = static_cast<int>(precision),
                                 .read = WeightReader::read,
                                 .source = reader,
                                 .group_size = 0,
                                 .read_levels = nullptr};
  const StillframePlatform& table = plugin.device().table();
  plugin.require("pack", STILLFRAME_PACK, table.packed_bytes && table.pack && table.release_matrix,
                 as_floats);
  // The interface has no way to say that a row's groups are not runs of its columns.
  if (!weights.grid || !weights.grid->order.empty()) return as_floats;
  StillframePack as_levels = as_floats;
  as_levels.group_size = weights.grid->group_size;
  as_levels.read_levels = WeightReader::read_levels;
  return plugin.device().supports(STILLFRAME_PACK, as_levels) ? as_levels : as_floats;
}

}  // namespace

std::int64_t packed_bytes(const Dispatcher& plugin, const MatrixSource& weights,
                          Precision precision) {
  const StillframePack arguments = checked_pack(plugin, weights, precision, nullptr);
  return plugin.device().ask(&StillframePlatform::packed_bytes, &arguments);
}

Matrix pack(const Dispatcher& plugin, const MatrixSource& weights, Precision precision) {
  WeightReader reader(weights);
  const StillframePack arguments = checked_pack(plugin, weights, precision, &reader);
  Matrix matrix;
  matrix.outputs = weights.rows;
  matrix.inputs = weights.columns;
  try {
    matrix.handle = plugin.make("pack", &StillframePlatform::pack,
                                &StillframePlatform::release_matrix, &arguments);
  } catch (const std::runtime_error&) {
    reader.rethrow();
    throw;
  }
  reader.rethrow();  // In case the plugin ignored the error.
  return matrix;
}

GatedMatrices pack(const Dispatcher& plugin, std::span<const ExpertSource> experts,
                   Precision precision) {
  const auto stacked = [&](MatrixSource ExpertSource::* matrix) {
    std::vector<MatrixSource> parts(experts.size());
    std::ranges::transform(experts, parts.begin(), matrix);
    return pack(plugin, stack(std::move(parts)), precision);
  };
  return {stacked(&ExpertSource::gate), stacked(&ExpertSource::up), stacked(&ExpertSource::down)};
}

}  // namespace stillframe::plugin
