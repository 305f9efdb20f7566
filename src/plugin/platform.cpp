#include "plugin/platform.h"

#include <algorithm>

#include "platform/cpu/logit_kernels.h"
#include "platform/cpu/row_kernels.h"
#include "platform/host_embeddings.h"
#include "platform/reference/reference_platform.h"
#include "plugin/arguments.h"
#include "plugin/deferred_release.h"
#include "plugin/operations.h"
#include "plugin/weights.h"

namespace stillframe::plugin {
namespace {

using Table = StillframePlatform;

struct DeviceEmbeddings final : EmbeddingTable {
  Tensor table;
};

struct Store final : KvStore {
  std::shared_ptr<StillframeKvStore> handle;
  KvShape shape{};
};

struct States final : StateStore {
  std::shared_ptr<StillframeStateStore> handle;
  StateShape shape{};
};

class PluginPlatform final : public Platform {
 public:
  explicit PluginPlatform(Dispatcher dispatcher) : plugin_(std::move(dispatcher)) {}

  std::string description() const override {
    const char* const details = device().info().description;
    return details ? fmt::format("{} ({})", device().name(), details) : device().name();
  }

  DType dtype() const override {
    switch (device().info().numbers) {
      case STILLFRAME_BFLOAT16:
        return DType::kBfloat16;
      case STILLFRAME_INT8:
        return DType::kInt8;
      default:
        return DType::kFloat32;
    }
  }

  std::optional<DeviceMemory> own_memory() const override {
    const StillframeDeviceInfo& info = device().info();
    if (info.total_bytes == 0) return std::nullopt;
    return DeviceMemory{.total = info.total_bytes, .free = info.free_bytes};
  }

  Overhead overhead() const override {
    return {device().info().scratch_bytes, device().info().host_bytes};
  }

  std::unique_ptr<Platform> for_dry_run() const override {
    return std::make_unique<PluginPlatform>(plugin_.for_dry_run());
  }

  std::int64_t packed_bytes(const MatrixSource& weights, Precision precision) const override {
    return plugin::packed_bytes(plugin_, weights, precision);
  }

  TableFootprint embedding_footprint(int vocabulary, int width) const override {
    if (!holds_embeddings(vocabulary, width)) {
      return HostEmbeddings::footprint(vocabulary, width, dtype());
    }
    const std::int64_t value_bytes = dtype() == DType::kBfloat16 ? 2 : 4;
    return {.bytes = value_bytes * vocabulary * width, .is_on_host = false};
  }

  std::int64_t kv_bytes(KvShape shape) const override {
    const StillframeKvShape arguments = checked_shape(shape);
    return device().ask(&Table::kv_bytes, &arguments);
  }

  std::optional<std::int64_t> max_kv_bytes() const override {
    const std::int64_t bytes = device().info().max_kv_bytes;
    return bytes > 0 ? std::optional(bytes) : std::nullopt;
  }

  std::int64_t state_bytes(StateShape shape) const override {
    const StillframeStateShape arguments = checked_shape(shape);
    return device().ask(&Table::state_bytes, &arguments);
  }

  void limit_workspace(std::int64_t bytes) override {
    if (device().table().limit_workspace) device().ask(&Table::limit_workspace, bytes);
  }

  void begin_step() override {
    deferred_.release_dropped();
    if (plugin_.has(&Table::begin_step)) plugin_.call("begin_step", &Table::begin_step);
  }

  void end_step() override {
    if (plugin_.has(&Table::end_step)) plugin_.call("end_step", &Table::end_step);
  }

  void synchronize() override {
    deferred_.release_dropped();
    if (plugin_.has(&Table::synchronize)) return plugin_.call("synchronize", &Table::synchronize);
    float value = 0;  // A download has to wait for all earlier work.
    download_to(upload({&value, 1}, 1), {&value, 1});
  }

  Tensor upload(std::span<const float> values, int columns) override {
    expect(values.size() % columns == 0, "whole rows");
    Tensor x = allocate(static_cast<int>(values.size() / columns), columns);
    write(x, values);
    return x;
  }

  void download_to(const Tensor& x, std::span<float> out) override {
    expect(std::ssize(out) == std::int64_t{x.rows()} * x.columns(), "room for the tensor");
    const StillframeTensor from = view_of(x);
    plugin_.call("download", &Table::download, &from, out.data());
  }

  Tensor keep(const Tensor& x) override {
    deferred_.release_dropped();
    Tensor y(deferred_.share(allocate_lasting(x.rows(), x.columns())), x.rows(), x.columns());
    copy(x, y);
    return y;
  }

  Tensor concat_rows(std::span<const Tensor> parts) override {
    const int rows = total_rows(parts);
    Tensor y = allocate(rows, parts.front().columns());
    int row = 0;
    for (const Tensor& part : parts) {
      copy(part, y.slice_rows(row, part.rows()));
      row += part.rows();
    }
    return y;
  }

  Tensor gather(const Tensor& x, std::span<const int> rows) override {
    expect_rows_of(x, rows);
    Tensor y = allocate(static_cast<int>(rows.size()), x.columns());
    if (!copy_rows(y, nullptr, x, rows.data(), y.rows())) {
      copy_back(host_->gather(on_host(x), rows), y);
    }
    return y;
  }

  void scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) override {
    expect_rows_of(x, rows);
    if (copy_rows(x, rows.data(), values, nullptr, values.rows())) return;
    const Tensor copy = on_host(x);
    host_->scatter(copy, rows, on_host(values));
    copy_back(copy, x);
  }

  Tensor join_columns(std::span<const Tensor> parts) override {
    const int columns = total_columns(parts);
    Tensor y = allocate(parts.front().rows(), columns);
    int column = 0;
    for (const Tensor& part : parts) {
      copy(part, y.slice(column, part.columns()));
      column += part.columns();
    }
    return y;
  }

  Tensor add(const Tensor& x, const Tensor& y) override {
    Tensor sum = allocate(x.rows(), x.columns());
    const StillframeAdd arguments{sizeof arguments, view_of(sum), view_of(x), view_of(y)};
    if (!plugin_.run_or_warn(kAdd, arguments)) {
      copy_back(host_->add(on_host(x), on_host(y)), sum);
    }
    return sum;
  }

  std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& source) override {
    if (!plugin_.is_dry_run() && !holds_embeddings(source.rows, source.columns)) {
      return std::make_unique<HostEmbeddings>(source, dtype());
    }
    auto embeddings = std::make_unique<DeviceEmbeddings>();
    embeddings->table = {allocate_lasting(source.rows, source.columns), source.rows,
                         source.columns};
    if (plugin_.is_dry_run()) return embeddings;
    constexpr int kRowsPerRead = 256;
    std::vector<float> values;
    for (int first = 0; first < source.rows; first += kRowsPerRead) {
      const int rows = std::min(kRowsPerRead, source.rows - first);
      values.resize(static_cast<std::size_t>(rows) * source.columns);
      source.read(first, values);
      write(embeddings->table.slice_rows(first, rows), values);
    }
    return embeddings;
  }

  Tensor embed(const EmbeddingTable& embeddings, std::span<const int> tokens,
               const EmbedOptions& options) override {
    Tensor y = allocate(static_cast<int>(tokens.size()), options.columns);
    if (const auto* const on_device = dynamic_cast<const DeviceEmbeddings*>(&embeddings)) {
      expect_rows_of(on_device->table, tokens);
      const StillframeEmbed arguments{sizeof arguments, view_of(y), view_of(on_device->table),
                                      tokens.data(), options.scale};
      plugin_.call(kEmbed.name, kEmbed.function, &arguments);
    } else {
      std::vector<float> values(tokens.size() * options.columns);
      static_cast<const HostEmbeddings&>(embeddings).look_up(tokens, options, values.data());
      write(y, values);
    }
    return y;
  }

  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) override {
    return std::make_unique<Matrix>(plugin::pack(plugin_, weights, precision));
  }

  Tensor linear(const Tensor& x, const PackedMatrix& weights,
                const LinearOptions& options) override {
    const auto& matrix = static_cast<const Matrix&>(weights);
    expect(x.columns() == matrix.inputs, "as many inputs as the weights have");
    Tensor y = allocate(x.rows(), matrix.outputs);
    plugin_.run(kLinear, StillframeLinear{.size = sizeof(StillframeLinear),
                                          .out = view_of(y),
                                          .x = view_of(x),
                                          .weights = matrix.handle.get(),
                                          .activation = static_cast<int>(options.activation),
                                          .bias = view_of(options.bias),
                                          .gate = view_of(options.gate),
                                          .residual = view_of(options.residual)});
    return y;
  }

  std::unique_ptr<PackedExperts> pack_experts(const ExpertSources& sources,
                                              Precision precision) override {
    auto experts = std::make_unique<StackedExperts>();
    experts->routed = plugin::pack(plugin_, sources.routed, precision);
    if (sources.shared) experts->shared = plugin::pack(plugin_, {&*sources.shared, 1}, precision);
    std::vector<float> scales(sources.routed.size());
    std::ranges::transform(sources.routed, scales.begin(), &ExpertSource::scale);
    if (std::ranges::any_of(scales, [](float scale) { return scale != 1; })) {
      experts->scales = upload(scales, static_cast<int>(scales.size()));
    }
    return experts;
  }

  Tensor routed_experts(const Tensor& x, const Tensor& logits, const PackedExperts& packed,
                        const ExpertOptions& options) override {
    const auto& experts = static_cast<const StackedExperts&>(packed);
    const int routed = logits.columns() - (experts.shared ? 1 : 0);
    Tensor shared;
    if (experts.shared) {
      const auto& [gate, up, down] = *experts.shared;
      shared = mlp(
          x,
          {.activated = {&gate}, .activation = options.activation, .gate = {&up}, .down = {&down}},
          {});
    }
    Tensor y = allocate(x.rows(), x.columns());
    plugin_.run(kRoutedExperts,
                StillframeRoutedExperts{
                    .size = sizeof(StillframeRoutedExperts),
                    .out = view_of(y),
                    .x = view_of(x),
                    .logits = view_of(logits.slice(0, routed)),
                    .gate = experts.routed.gate.handle.get(),
                    .up = experts.routed.up.handle.get(),
                    .down = experts.routed.down.handle.get(),
                    .hidden = experts.routed.down.inputs,
                    .top_k = options.top_k,
                    .activation = static_cast<int>(options.activation),
                    .scales = view_of(experts.scales),
                    .shared = view_of(shared),
                    .shared_logits = view_of(shared ? logits.slice(routed, 1) : Tensor()),
                    .residual = view_of(options.residual)});
    return y;
  }

  Tensor elementwise(const Tensor& x, const ElementwiseOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    const StillframeElementwise arguments{.size = sizeof arguments,
                                          .out = view_of(y),
                                          .x = view_of(x),
                                          .gate = view_of(options.gate),
                                          .activation = static_cast<int>(options.activation),
                                          .scale = options.scale,
                                          .low = options.low,
                                          .high = options.high,
                                          .gain = options.gain};
    plugin_.run(kElementwise, arguments);
    return y;
  }

  Tensor normalize(const Tensor& x, const NormOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    const StillframeNormalize arguments{.size = sizeof arguments,
                                        .out = view_of(y),
                                        .x = view_of(x),
                                        .kind = static_cast<int>(options.kind),
                                        .epsilon = options.epsilon,
                                        .weight = view_of(options.weight),
                                        .bias = view_of(options.bias)};
    if (options.kind == NormKind::kZeroCentred) {
      plugin_.run(kNormalize, arguments);
    } else if (!plugin_.run_or_warn(kNormalize, arguments)) {
      const NormOptions copies{options.kind, options.epsilon, on_host(options.weight),
                               on_host(options.bias)};
      copy_back(host_->normalize(on_host(x), copies), y);
    }
    return y;
  }

  bool has_zero_centred_norm() const override {
    const StillframeTensor row{nullptr, 0, 64, 1, 64};
    return plugin_.offers(
        kNormalize,
        {sizeof(StillframeNormalize), row, row, STILLFRAME_ZERO_CENTRED_NORM, 1, row, {}});
  }

  Tensor squared_norms(const Tensor& x) override {
    Tensor y = allocate(x.rows(), 1);
    const StillframeSquaredNorms arguments{sizeof arguments, view_of(y), view_of(x)};
    if (plugin_.run_if_offered(kSquaredNorms, arguments)) return y;
    std::vector<float> norms(x.rows());
    download_rows(x, [&](int row, auto values) { norms[row] = cpu::squared_norm(values); });
    write(y, norms);
    return y;
  }

  void rope(const Tensor& x, const Tensor& rotations) override {
    const StillframeRotate arguments{sizeof arguments, view_of(x), view_of(rotations)};
    if (plugin_.run_or_warn(kRope, arguments)) return;
    const Tensor copy = on_host(x);
    host_->rope(copy, on_host(rotations));
    copy_back(copy, x);
  }

  std::unique_ptr<KvStore> make_kv_store(KvShape shape) override {
    const StillframeKvShape arguments = checked_shape(shape);
    auto store = std::make_unique<Store>();
    store->shape = shape;
    store->handle =
        plugin_.make("make_kv_store", &Table::make_kv_store, &Table::release_kv_store, &arguments);
    return store;
  }

  void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                std::span<const int> slots) override {
    expect(keys.rows() == std::ssize(slots), "a slot for each key");
    plugin_.run(kWriteKv, StillframeWriteKv{sizeof(StillframeWriteKv),
                                            static_cast<Store&>(store).handle.get(), view_of(keys),
                                            view_of(values), slots.data()});
  }

  Tensor paged_attention(const Tensor& queries, const KvStore& any_store,
                         std::span<const AttentionSequence> sequences, float scale) override {
    const auto& store = static_cast<const Store&>(any_store);
    std::vector<StillframeSequence> views(sequences.size());
    std::ranges::transform(sequences, views.begin(), view_of_sequence);
    Tensor y = allocate(queries.rows(), queries.columns());
    plugin_.run(kPagedAttention, StillframeAttend{.size = sizeof(StillframeAttend),
                                                  .out = view_of(y),
                                                  .queries = view_of(queries),
                                                  .store = store.handle.get(),
                                                  .heads = store.shape.heads,
                                                  .head_size = store.shape.head_size,
                                                  .sequences = views.data(),
                                                  .sequence_count = static_cast<int>(views.size()),
                                                  .scale = scale});
    return y;
  }

  std::unique_ptr<StateStore> make_state_store(StateShape shape) override {
    const StillframeStateShape arguments = checked_shape(shape);
    auto store = std::make_unique<States>();
    store->shape = shape;
    store->handle = plugin_.make("make_state_store", &Table::make_state_store,
                                 &Table::release_state_store, &arguments);
    return store;
  }

  Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& any_store,
                        std::span<const ScanSequence> sequences) override {
    const auto& store = static_cast<const States&>(any_store);
    Tensor y = allocate(x.rows(), store.shape.inner_width());
    plugin_.run(kSelectiveScan, StillframeScan{.size = sizeof(StillframeScan),
                                               .out = view_of(y),
                                               .x = view_of(x),
                                               .store = store.handle.get(),
                                               .taps = view_of(weights.conv_weight),
                                               .bias = view_of(weights.conv_bias),
                                               .step_bias = view_of(weights.dt_bias),
                                               .log_rates = view_of(weights.A_log),
                                               .skip = view_of(weights.D),
                                               .sequences = view_of(sequences),
                                               .sequence_count = std::ssize(sequences)});
    return y;
  }

  Tensor gated_delta_rule(const Tensor& x, const Tensor& gates, const DeltaWeights& weights,
                          StateStore& any_store, std::span<const ScanSequence> sequences) override {
    const auto& store = static_cast<const States&>(any_store);
    Tensor y = allocate(x.rows(), store.shape.inner_width());
    plugin_.run(kDeltaRule, StillframeDeltaRule{.size = sizeof(StillframeDeltaRule),
                                                .out = view_of(y),
                                                .x = view_of(x),
                                                .gates = view_of(gates),
                                                .store = store.handle.get(),
                                                .taps = view_of(weights.conv_weight),
                                                .step_bias = view_of(weights.dt_bias),
                                                .log_rates = view_of(weights.A_log),
                                                .sequences = view_of(sequences),
                                                .sequence_count = std::ssize(sequences),
                                                .state_size = store.shape.state_size,
                                                .epsilon = DeltaWeights::kEpsilon});
    return y;
  }

  void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                  std::span<float> log_sum_exps) override {
    const std::int64_t k = std::ssize(top) / logits.rows();
    const StillframeTopLogits arguments{sizeof arguments, view_of(logits), view_of(top),
                                        log_sum_exps.data(), k};
    if (plugin_.run_if_offered(kTopLogits, arguments)) return;
    download_rows(logits, [&](int row, auto values) {
      log_sum_exps[row] = cpu::top_logits(values, top.subspan(row * k, k));
    });
  }

 private:
  const Device& device() const { return plugin_.device(); }

  static void expect_rows_of(const Tensor& x, std::span<const int> rows) {
    expect(std::ranges::all_of(rows, [&](int row) { return row >= 0 && row < x.rows(); }),
           "rows of the tensor");
  }

  /// Whether the token embeddings go to the device. Otherwise the host looks them up.
  bool holds_embeddings(int vocabulary, int width) const {
    const StillframeEmbed arguments{.size = sizeof arguments,
                                    .out = {nullptr, 0, width, 1, width},
                                    .table = {nullptr, 0, width, vocabulary, width},
                                    .tokens = nullptr,
                                    .scale = 1};
    return plugin_.has(&Table::allocate_lasting) && plugin_.offers(kEmbed, arguments);
  }

  StillframeKvShape checked_shape(KvShape shape) const {
    // A plugin that names no limit may keep a head in an array of this size.
    constexpr int kUsualMaxHeadSize = 256;
    if (shape.head_size > std::max(device().info().max_head_size, kUsualMaxHeadSize)) {
      plugin_.refuse(fmt::format("does not support attention heads of {}", shape.head_size));
    }
    const StillframeKvShape arguments{sizeof arguments, shape.pages, kPageSize, shape.heads,
                                      shape.head_size};
    const Table& table = device().table();
    plugin_.require("make_kv_store", STILLFRAME_MAKE_KV_STORE,
                    table.kv_bytes && table.make_kv_store && table.release_kv_store, arguments);
    return arguments;
  }

  StillframeStateShape checked_shape(StateShape shape) const {
    const StillframeStateShape arguments{sizeof arguments, shape.slots,  shape.heads,
                                         shape.head_size,  shape.groups, shape.state_size,
                                         shape.conv_kernel};
    const Table& table = device().table();
    plugin_.require("make_state_store", STILLFRAME_MAKE_STATE_STORE,
                    table.state_bytes && table.make_state_store && table.release_state_store,
                    arguments);
    return arguments;
  }

  bool copy_rows(const Tensor& to, const int* to_rows, const Tensor& from, const int* from_rows,
                 int count) {
    return plugin_.run_or_warn(
        kCopyRows, StillframeCopyRows{sizeof(StillframeCopyRows), view_of(to), view_of(from),
                                      to_rows, from_rows, count});
  }

  void copy(const Tensor& from, const Tensor& to) {
    if (from.rows() == 0) return;
    if (!copy_rows(to, nullptr, from, nullptr, from.rows())) write(to, download(from));
  }

  Tensor allocate(int rows, int columns) {
    expect(rows > 0 && columns > 0, "a tensor that is not empty");
    return {
        plugin_.make("allocate", &Table::allocate, &Table::release, std::int64_t{rows} * columns),
        rows, columns};
  }

  std::shared_ptr<StillframeMemory> allocate_lasting(int rows, int columns) {
    expect(rows > 0 && columns > 0, "a tensor that is not empty");
    const auto function =
        plugin_.has(&Table::allocate_lasting) ? &Table::allocate_lasting : &Table::allocate;
    return plugin_.make("allocate", function, &Table::release, std::int64_t{rows} * columns);
  }

  /// Calls visit(row, its values) for each row.
  template <class Visit>
  void download_rows(const Tensor& x, const Visit& visit) {
    const std::vector<float> values = download(x);
    const std::size_t width = x.columns();
    for (int row = 0; row < x.rows(); ++row)
      visit(row, std::span(values).subspan(row * width, width));
  }

  void write(const Tensor& x, std::span<const float> values) {
    const StillframeTensor to = view_of(x);
    plugin_.call("upload", &Table::upload, &to, values.data());
  }

  Tensor on_host(const Tensor& x) { return x ? host_->upload(download(x), x.columns()) : Tensor(); }
  void copy_back(const Tensor& from_host, const Tensor& to) {
    write(to, host_->download(from_host));
  }

  Dispatcher plugin_;
  DeferredRelease deferred_;
  std::unique_ptr<Platform> host_ = make_reference_platform();  // For what the plugin lacks.
};

}  // namespace

std::unique_ptr<Platform> make_platform(std::shared_ptr<const Device> device, Warn warn) {
  return std::make_unique<PluginPlatform>(Dispatcher(std::move(device), std::move(warn), false));
}

}  // namespace stillframe::plugin
