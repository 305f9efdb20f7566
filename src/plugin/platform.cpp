#include "plugin/platform.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <set>

#include "platform/cpu/logit_kernels.h"
#include "platform/cpu/row_kernels.h"
#include "platform/host_embeddings.h"
#include "platform/reference/reference_platform.h"
#include "plugin/arguments.h"
#include "plugin/deferred_release.h"

namespace stillframe::plugin {
namespace {

using Table = StillframePlatform;

struct Matrix final : PackedMatrix {
  std::shared_ptr<StillframeMatrix> handle;
  int outputs = 0;
  int inputs = 0;
};

struct Store final : KvStore {
  std::shared_ptr<StillframeKvStore> handle;
  KvShape shape{};
};

struct States final : StateStore {
  std::shared_ptr<StillframeStateStore> handle;
  StateShape shape{};
};

/// Lets a plugin read weights, and carries an exception around it.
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

/// Stands for an object in a rehearsal.
template <class Object>
std::shared_ptr<Object> placeholder() {
  const auto byte = std::make_shared<std::byte>();
  return {byte, reinterpret_cast<Object*>(byte.get())};
}

class PluginPlatform final : public Platform {
 public:
  PluginPlatform(std::shared_ptr<const Device> device, Warn warn, bool is_dry_run)
      : device_(std::move(device)), warn_(std::move(warn)), is_dry_run_(is_dry_run) {}

  std::string description() const override {
    const char* const details = device_->info().description;
    return details ? fmt::format("{} ({})", device_->name(), details) : device_->name();
  }

  DType dtype() const override {
    switch (device_->info().numbers) {
      case STILLFRAME_BFLOAT16:
        return DType::kBfloat16;
      case STILLFRAME_INT8:
        return DType::kInt8;
      default:
        return DType::kFloat32;
    }
  }

  std::optional<DeviceMemory> own_memory() const override {
    const StillframeDeviceInfo& info = device_->info();
    if (info.total_bytes == 0) return std::nullopt;
    return DeviceMemory{.total = info.total_bytes, .free = info.free_bytes};
  }

  std::unique_ptr<Platform> for_dry_run() const override {
    return std::make_unique<PluginPlatform>(device_, warn_, true);
  }

  std::int64_t packed_bytes(int outputs, int inputs, Precision precision) const override {
    const StillframePack arguments = checked_pack(outputs, inputs, precision, nullptr);
    return device_->ask(&Table::packed_bytes, &arguments);
  }

  TableFootprint embedding_footprint(int vocabulary, int width) const override {
    return HostEmbeddings::footprint(vocabulary, width, dtype());
  }

  std::int64_t kv_bytes(KvShape shape) const override {
    const StillframeKvShape arguments = checked_shape(shape);
    return device_->ask(&Table::kv_bytes, &arguments);
  }

  std::int64_t state_bytes(StateShape shape) const override {
    const StillframeStateShape arguments = checked_shape(shape);
    return device_->ask(&Table::state_bytes, &arguments);
  }

  void limit_workspace(std::int64_t bytes) override {
    if (device_->table().limit_workspace) device_->ask(&Table::limit_workspace, bytes);
  }

  void begin_step() override { deferred_.release_dropped(); }

  void synchronize() override {
    deferred_.release_dropped();
    float value = 0;
    download_to(upload({&value, 1}, 1), {&value, 1});
  }

  void set_interlude(std::function<void()> interlude) override {
    interlude_ = std::move(interlude);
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
    if (!is_dry_run_) device_->call("download", &Table::download, &from, out.data());
  }

  Tensor keep(const Tensor& x) override {
    deferred_.release_dropped();
    const auto memory =
        make("allocate", &Table::allocate, &Table::release, std::int64_t{x.rows()} * x.columns());
    Tensor y(deferred_.share(memory), x.rows(), x.columns());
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

  std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& table) override {
    if (is_dry_run_) return std::make_unique<EmbeddingTable>();
    return std::make_unique<HostEmbeddings>(table, dtype());
  }

  Tensor embed(const EmbeddingTable& table, std::span<const int> tokens,
               const EmbedOptions& options) override {
    std::vector<float> values(tokens.size() * options.columns);
    if (!is_dry_run_)
      static_cast<const HostEmbeddings&>(table).look_up(tokens, options, values.data());
    return upload(values, options.columns);
  }

  Tensor squared_norms(const Tensor& x) override {
    const std::vector<float> values = download(x);
    std::vector<float> norms(x.rows());
    const std::size_t width = x.columns();
    for (int row = 0; row < x.rows(); ++row) {
      norms[row] = cpu::squared_norm(std::span(values).subspan(row * width, width));
    }
    return upload(norms, 1);
  }

  void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                  std::span<float> log_sum_exps) override {
    const std::vector<float> values = download(logits);
    const std::size_t k = top.size() / logits.rows();
    const std::size_t width = logits.columns();
    for (int row = 0; row < logits.rows(); ++row) {
      log_sum_exps[row] =
          cpu::top_logits(std::span(values).subspan(row * width, width), top.subspan(row * k, k));
    }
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
    if (!try_to_run("add", STILLFRAME_ADD, &Table::add, arguments)) {
      copy_back(host_->add(on_host(x), on_host(y)), sum);
    }
    return sum;
  }

  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) override {
    WeightReader reader(weights);
    const StillframePack arguments =
        checked_pack(weights.rows, weights.columns, precision, &reader);
    auto matrix = std::make_unique<Matrix>();
    matrix->outputs = weights.rows;
    matrix->inputs = weights.columns;
    try {
      matrix->handle = make("pack", &Table::pack, &Table::release_matrix, &arguments);
    } catch (const std::runtime_error&) {
      reader.rethrow();
      throw;
    }
    reader.rethrow();  // Even if the plugin went on.
    return matrix;
  }

  Tensor linear(const Tensor& x, const PackedMatrix& weights,
                const LinearOptions& options) override {
    if (interlude_) interlude_();
    const auto& matrix = static_cast<const Matrix&>(weights);
    expect(x.columns() == matrix.inputs, "as many inputs as the weights have");
    Tensor y = allocate(x.rows(), matrix.outputs);
    run("linear", STILLFRAME_LINEAR, &Table::linear,
        StillframeLinear{.size = sizeof(StillframeLinear),
                         .out = view_of(y),
                         .x = view_of(x),
                         .weights = matrix.handle.get(),
                         .activation = static_cast<int>(options.activation),
                         .bias = view_of(options.bias),
                         .gate = view_of(options.gate),
                         .residual = view_of(options.residual)});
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
    if (!try_to_run("normalize", STILLFRAME_NORMALIZE, &Table::normalize, arguments)) {
      const NormOptions copies{options.kind, options.epsilon, on_host(options.weight),
                               on_host(options.bias)};
      copy_back(host_->normalize(on_host(x), copies), y);
    }
    return y;
  }

  void rope(const Tensor& x, const Tensor& rotations) override {
    const StillframeRotate arguments{sizeof arguments, view_of(x), view_of(rotations)};
    if (try_to_run("rotate", STILLFRAME_ROTATE, &Table::rotate, arguments)) return;
    const Tensor copy = on_host(x);
    host_->rope(copy, on_host(rotations));
    copy_back(copy, x);
  }

  std::unique_ptr<KvStore> make_kv_store(KvShape shape) override {
    const StillframeKvShape arguments = checked_shape(shape);
    auto store = std::make_unique<Store>();
    store->shape = shape;
    store->handle =
        make("make_kv_store", &Table::make_kv_store, &Table::release_kv_store, &arguments);
    return store;
  }

  void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                std::span<const int> slots) override {
    expect(keys.rows() == std::ssize(slots), "a slot for each key");
    run("write_kv", STILLFRAME_WRITE_KV, &Table::write_kv,
        StillframeWriteKv{sizeof(StillframeWriteKv), static_cast<Store&>(store).handle.get(),
                          view_of(keys), view_of(values), slots.data()});
  }

  Tensor paged_attention(const Tensor& queries, const KvStore& any_store,
                         std::span<const AttentionSequence> sequences, float scale) override {
    if (interlude_) interlude_();
    const auto& store = static_cast<const Store&>(any_store);
    std::vector<StillframeSequence> views(sequences.size());
    std::ranges::transform(sequences, views.begin(), view_of_sequence);
    Tensor y = allocate(queries.rows(), queries.columns());
    run("attend", STILLFRAME_ATTEND, &Table::attend,
        StillframeAttend{.size = sizeof(StillframeAttend),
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
    store->handle =
        make("make_state_store", &Table::make_state_store, &Table::release_state_store, &arguments);
    return store;
  }

  Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& any_store,
                        std::span<const ScanSequence> sequences) override {
    if (interlude_) interlude_();
    const auto& store = static_cast<const States&>(any_store);
    Tensor y = allocate(x.rows(), store.shape.inner_width());
    run("scan", STILLFRAME_SCAN, &Table::scan,
        StillframeScan{.size = sizeof(StillframeScan),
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

 private:
  template <class Arguments>
  using Operation = StillframeError (*Table::*)(StillframeDevice*, const Arguments*);

  static void expect_rows_of(const Tensor& x, std::span<const int> rows) {
    expect(std::ranges::all_of(rows, [&](int row) { return row >= 0 && row < x.rows(); }),
           "rows of the tensor");
  }

  /// "lacks rotate" or "does not support rotate for heads of 72", or nothing if it can be run.
  template <class Arguments>
  std::optional<std::string> obstacle(std::string_view name, int operation, bool is_in_table,
                                      const Arguments& arguments) const {
    if (!is_in_table) return fmt::format("lacks {}", name);
    if (device_->supports(operation, arguments)) return std::nullopt;
    return fmt::format("does not support {} {}", name, describe(arguments));
  }

  template <class Arguments>
  void require(std::string_view name, int operation, bool is_in_table,
               const Arguments& arguments) const {
    if (const auto problem = obstacle(name, operation, is_in_table, arguments)) {
      fail("{}: the plugin {}, which the model needs; get a newer plugin, or use --device cpu",
           device_->name(), *problem);
    }
  }

  template <class Arguments>
  void run(std::string_view name, int operation, Operation<Arguments> function,
           const Arguments& arguments) {
    require(name, operation, device_->table().*function, arguments);
    if (!is_dry_run_) device_->call(name, function, &arguments);
  }

  /// False if the host has to stand in.
  template <class Arguments>
  bool try_to_run(std::string_view name, int operation, Operation<Arguments> function,
                  const Arguments& arguments) {
    const auto problem = obstacle(name, operation, device_->table().*function, arguments);
    if (problem && warn_ && warned_of_.insert(operation).second) {
      warn_(fmt::format("{}: the plugin {}, so that runs on the host, which is slow",
                        device_->name(), *problem));
    }
    if (is_dry_run_) return true;
    if (!problem) device_->call(name, function, &arguments);
    return !problem;
  }

  template <class Object, class Make, class Argument>
  std::shared_ptr<Object> make(std::string_view name, Make Table::* function,
                               void (*Table::*release)(StillframeDevice*, Object*),
                               Argument argument) {
    return is_dry_run_ ? placeholder<Object>() : device_->make(name, function, release, argument);
  }

  StillframePack checked_pack(int outputs, int inputs, Precision precision,
                              WeightReader* reader) const {
    const StillframePack arguments{sizeof arguments,   outputs, inputs, static_cast<int>(precision),
                                   WeightReader::read, reader};
    const Table& table = device_->table();
    require("pack", STILLFRAME_PACK, table.packed_bytes && table.pack && table.release_matrix,
            arguments);
    return arguments;
  }

  StillframeKvShape checked_shape(KvShape shape) const {
    const StillframeKvShape arguments{sizeof arguments, shape.pages, kPageSize, shape.heads,
                                      shape.head_size};
    const Table& table = device_->table();
    require("make_kv_store", STILLFRAME_MAKE_KV_STORE,
            table.kv_bytes && table.make_kv_store && table.release_kv_store, arguments);
    return arguments;
  }

  StillframeStateShape checked_shape(StateShape shape) const {
    const StillframeStateShape arguments{sizeof arguments, shape.slots,  shape.heads,
                                         shape.head_size,  shape.groups, shape.state_size,
                                         shape.conv_kernel};
    const Table& table = device_->table();
    require("make_state_store", STILLFRAME_MAKE_STATE_STORE,
            table.state_bytes && table.make_state_store && table.release_state_store, arguments);
    return arguments;
  }

  bool copy_rows(const Tensor& to, const int* to_rows, const Tensor& from, const int* from_rows,
                 int count) {
    return try_to_run("copy_rows", STILLFRAME_COPY_ROWS, &Table::copy_rows,
                      StillframeCopyRows{sizeof(StillframeCopyRows), view_of(to), view_of(from),
                                         to_rows, from_rows, count});
  }

  void copy(const Tensor& from, const Tensor& to) {
    if (from.rows() == 0) return;
    if (!copy_rows(to, nullptr, from, nullptr, from.rows())) write(to, download(from));
  }

  Tensor allocate(int rows, int columns) {
    expect(rows > 0 && columns > 0, "a tensor that is not empty");
    return {make("allocate", &Table::allocate, &Table::release, std::int64_t{rows} * columns), rows,
            columns};
  }

  void write(const Tensor& x, std::span<const float> values) {
    const StillframeTensor to = view_of(x);
    if (!is_dry_run_) device_->call("upload", &Table::upload, &to, values.data());
  }

  Tensor on_host(const Tensor& x) { return x ? host_->upload(download(x), x.columns()) : Tensor(); }
  void copy_back(const Tensor& from_host, const Tensor& to) {
    write(to, host_->download(from_host));
  }

  std::shared_ptr<const Device> device_;
  Warn warn_;
  bool is_dry_run_;
  std::set<int> warned_of_;
  DeferredRelease deferred_;
  std::function<void()> interlude_;
  std::unique_ptr<Platform> host_ = make_reference_platform();
};

}  // namespace

std::unique_ptr<Platform> make_platform(std::shared_ptr<const Device> device, Warn warn) {
  return std::make_unique<PluginPlatform>(std::move(device), std::move(warn), false);
}

}  // namespace stillframe::plugin
