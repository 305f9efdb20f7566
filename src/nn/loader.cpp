#include "nn/loader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace stillframe::nn {
namespace {

/// Refuses weights that are not finite as they are read. Later on, quantization or a kernel's max()
/// could swallow a NaN, and the answer would be quietly wrong.
MatrixSource checked_finite(MatrixSource source, const std::string& name) {
  source.read = [read = std::move(source.read), name](int first_row, std::span<float> out) {
    read(first_row, out);
    int damaged = 0;  // No early exit, so that the loop is vectorised.
    for (const float value : out) damaged |= static_cast<int>(!std::isfinite(value));
    if (damaged) fail("{}: a weight is infinite or not a number; the model is damaged", name);
  };
  return source;
}

}  // namespace

struct Loader::Tally {
  Platform* platform;
  const Weights* weights = nullptr;  // None when measuring.
  std::function<void(std::int64_t)> on_progress{};
  std::int64_t bytes = 0;
  std::int64_t host_bytes = 0;
  std::int64_t parameters = 0;
  std::set<std::string> seen{};

  void add(const MatrixSource& values, std::int64_t more_bytes) {
    parameters += std::int64_t{values.rows} * values.columns;
    bytes += more_bytes;
    if (on_progress) on_progress(bytes);
  }

  /// A table's parameters are not counted, since a tied output head has the same ones.
  void add_table(TableFootprint table) {
    bytes += table.bytes;
    if (table.is_on_host) host_bytes += table.bytes;
  }
};

Loader::Loader(std::shared_ptr<Tally> tally, std::string prefix)
    : tally_(std::move(tally)), prefix_(std::move(prefix)) {}

Loader::Loader(Platform& platform, const Weights& weights,
               std::function<void(std::int64_t)> on_progress)
    : tally_(std::make_shared<Tally>(Tally{&platform, &weights, std::move(on_progress)})) {}

Loader Loader::measuring(Platform& platform) {
  return {std::make_shared<Tally>(Tally{&platform}), ""};
}

Loader Loader::operator[](std::string_view name) const {
  return {tally_, fmt::format("{}{}.", prefix_, name)};
}

Loader Loader::operator[](int index) const { return (*this)[std::to_string(index)]; }

Platform& Loader::platform() const { return *tally_->platform; }

bool Loader::contains(std::string_view name) const {
  return tally_->weights != nullptr && tally_->weights->contains(prefix_ + std::string(name));
}

MatrixSource Loader::source(std::string_view name, const std::vector<int>& shape) const {
  const std::string& full_name = *tally_->seen.insert(prefix_ + std::string(name)).first;
  if (tally_->weights) return checked_finite(tally_->weights->get(full_name, shape), full_name);
  if (shape.size() == 1) return {.rows = 1, .columns = shape[0], .read = {}};
  return {.rows = shape[0],
          .columns = std::reduce(shape.begin() + 1, shape.end(), 1, std::multiplies()),
          .read = {}};
}

Tensor Loader::upload(const MatrixSource& values) const {
  Tensor tensor = tally_->weights ? platform().upload(values.read_all(), values.columns) : Tensor();
  tally_->add(values, std::int64_t{sizeof(float)} * values.rows * values.columns);
  return tensor;
}

std::unique_ptr<PackedMatrix> Loader::pack(const MatrixSource& weights, Precision precision) const {
  auto packed = tally_->weights ? platform().pack(weights, precision) : nullptr;
  tally_->add(weights, platform().packed_bytes(weights.rows, weights.columns, precision));
  return packed;
}

std::unique_ptr<EmbeddingTable> Loader::load_embeddings(const MatrixSource& table) const {
  auto loaded = tally_->weights ? platform().load_embeddings(table) : nullptr;
  tally_->add_table(platform().embedding_footprint(table.rows, table.columns));
  return loaded;
}

MatrixSource Loader::copy_to_host(const MatrixSource& table) const {
  tally_->add_table(
      {.bytes = std::int64_t{sizeof(float)} * table.rows * table.columns, .is_on_host = true});
  return tally_->weights ? matrix_of(table.read_all(), table.columns) : table;
}

void Loader::ignore(std::string_view name) const {
  tally_->seen.insert(prefix_ + std::string(name));
}

std::int64_t Loader::bytes() const { return tally_->bytes; }

std::int64_t Loader::host_bytes() const { return tally_->host_bytes; }

std::int64_t Loader::parameters() const { return tally_->parameters; }

std::vector<std::string> Loader::unused() const {
  expect(tally_->weights != nullptr, "a loader that reads a checkpoint");
  std::vector<std::string> names = tally_->weights->names();
  std::erase_if(names, [&](const std::string& name) { return tally_->seen.contains(name); });
  return names;
}

}  // namespace stillframe::nn
