#include "nn/loader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "checkpoint/float16.h"

namespace stillframe::nn {
namespace {

/// A kernel's maximum or rounding can hide a NaN, and the answer would then be quietly wrong.
MatrixSource checked_finite(MatrixSource source, const std::string& name) {
  source.read = [read = std::move(source.read), name](int first_row, std::span<float> out) {
    read(first_row, out);
    int damaged = 0;  // No early exit, so that the loop is vectorised.
    for (const float value : out) damaged |= static_cast<int>(!std::isfinite(value));
    if (damaged) fail("{}: a weight is infinite or not a number; the model is damaged", name);
  };
  return source;
}

MatrixSource copy_as_bfloat16(const MatrixSource& source) {
  constexpr int kRowsPerRead = 64;
  const std::size_t columns = source.columns;
  std::vector<std::uint16_t> values(source.rows * columns);
  std::vector<float> rows;
  for (int first = 0; first < source.rows; first += kRowsPerRead) {
    rows.resize(std::min(kRowsPerRead, source.rows - first) * columns);
    source.read(first, rows);
    round_to_bfloat16(rows, std::span(values).subspan(first * columns, rows.size()));
  }
  return {source.rows, source.columns,
          [values = std::move(values), columns](int first_row, std::span<float> out) {
            widen_bfloat16(std::span(values).subspan(first_row * columns), out);
          }};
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

MatrixSource Loader::keep(const MatrixSource& table, Precision precision) const {
  const bool is_exact = precision == Precision::kExact || platform().dtype() == DType::kFloat32;
  MatrixSource kept = table;
  if (tally_->weights && tally_->weights->reads_files()) {
    kept = is_exact ? matrix_of(table.read_all(), table.columns) : copy_as_bfloat16(table);
  }
  const std::int64_t value_bytes = is_exact ? sizeof(float) : sizeof(std::uint16_t);
  const std::int64_t bytes = value_bytes * table.rows * table.columns;
  tally_->host_bytes += bytes;
  tally_->bytes += bytes;  // Its parameters are not counted, since a tied head has the same ones.
  return kept;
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
