#include "nn/loader.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/grid.h"

namespace stillframe::nn {
namespace {

[[noreturn]] void refuse_damaged(const std::string& name) {
  fail("{}: a weight is infinite or not a number; the model is damaged", name);
}

/// Refuses weights that are not finite as they are read. Later on, quantization or a kernel's max()
/// could swallow a NaN, and the answer would be quietly wrong.
MatrixSource checked_finite(MatrixSource source, const std::string& name) {
  if (source.grid) {
    source.grid->read = [read = std::move(source.grid->read), name](int first_row, auto levels,
                                                                    auto scales) {
      read(first_row, levels, scales);
      const auto is_finite = [](GridScale scale) {
        return std::isfinite(scale.step + scale.offset);
      };
      if (!std::ranges::all_of(scales, is_finite)) refuse_damaged(name);
    };
  }
  source.read = [read = std::move(source.read), name](int first_row, std::span<float> out) {
    read(first_row, out);
    int damaged = 0;  // No early exit, so that the loop is vectorised.
    for (const float value : out) damaged |= static_cast<int>(!std::isfinite(value));
    if (damaged) refuse_damaged(name);
  };
  return source;
}

}  // namespace

struct Loader::Tally {
  Platform* platform;
  const Weights* weights;
  LoadOptions options;
  std::int64_t bytes = 0;
  std::int64_t host_bytes = 0;
  std::int64_t parameters = 0;
  std::set<std::string> seen{};
  std::set<std::string> ignored_prefixes{};

  bool loads() const { return !options.only_measures; }

  void add(const MatrixSource& values, std::int64_t more_bytes) {
    parameters += std::int64_t{values.rows} * values.columns;
    bytes += more_bytes;
    if (options.on_progress) options.on_progress(bytes);
  }

  /// A table's parameters are not counted, since a tied output head has the same ones.
  void add_table(TableFootprint table) {
    bytes += table.bytes;
    if (table.is_on_host) host_bytes += table.bytes;
  }
};

Loader::Loader(Platform& platform, const Weights& weights, LoadOptions options)
    : tally_(std::make_shared<Tally>(Tally{&platform, &weights, std::move(options)})) {}

Loader Loader::operator[](std::string_view name) const {
  Loader below = *this;
  below.prefix_ = fmt::format("{}{}.", prefix_, name);
  return below;
}

Loader Loader::operator[](int index) const { return (*this)[std::to_string(index)]; }

Loader Loader::decoder_layer(int index) const {
  Loader layer = (*this)["layers"][index];
  layer.is_in_decoder_layer_ = true;
  return layer;
}

Platform& Loader::platform() const { return *tally_->platform; }

bool Loader::contains(std::string_view name) const {
  return tally_->loads() && tally_->weights->contains(prefix_ + std::string(name));
}

MatrixSource Loader::source(std::string_view name, const std::vector<int>& shape) const {
  const std::string full_name = use(name);
  return checked_finite(tally_->weights->get(full_name, shape), full_name);
}

float Loader::bound(std::string_view name) const {
  const std::string full_name = use(name);
  const float value = tally_->weights->get(full_name, {}).read_all().front();
  if (std::isnan(value)) refuse_damaged(full_name);
  return value;
}

Tensor Loader::upload(const MatrixSource& values) const {
  Tensor tensor = tally_->loads() ? platform().upload(values.read_all(), values.columns) : Tensor();
  tally_->add(values, std::int64_t{sizeof(float)} * values.rows * values.columns);
  return tensor;
}

std::unique_ptr<PackedMatrix> Loader::pack(const MatrixSource& weights, Precision precision) const {
  const MatrixSource source = as_packed(weights, precision);
  auto packed = tally_->loads() ? platform().pack(source, precision) : nullptr;
  tally_->add(source, platform().packed_bytes(source, precision));
  return packed;
}

std::unique_ptr<PackedExperts> Loader::pack(ExpertSources experts, Precision precision) const {
  std::vector<MatrixSource*> matrices;
  const auto list = [&](ExpertSource& expert) {
    matrices.insert(matrices.end(), {&expert.gate, &expert.up, &expert.down});
  };
  std::ranges::for_each(experts.routed, list);
  if (experts.shared) list(*experts.shared);

  for (MatrixSource* matrix : matrices) *matrix = as_packed(*matrix, precision);
  auto packed = tally_->loads() ? platform().pack_experts(experts, precision) : nullptr;
  for (const MatrixSource* matrix : matrices) {
    tally_->add(*matrix, platform().packed_bytes(*matrix, precision));
  }
  return packed;
}

std::unique_ptr<EmbeddingTable> Loader::load_embeddings(const MatrixSource& table) const {
  auto loaded = tally_->loads() ? platform().load_embeddings(table) : nullptr;
  tally_->add_table(platform().embedding_footprint(table.rows, table.columns));
  return loaded;
}

MatrixSource Loader::copy_to_host(const MatrixSource& table) const {
  tally_->add_table(
      {.bytes = std::int64_t{sizeof(float)} * table.rows * table.columns, .is_on_host = true});
  return tally_->loads() ? matrix_of(table.read_all(), table.columns) : table;
}

void Loader::ignore(std::string_view name) const { use(name); }

void Loader::ignore_all() const { tally_->ignored_prefixes.insert(prefix_); }

std::int64_t Loader::bytes() const { return tally_->bytes; }

std::int64_t Loader::host_bytes() const { return tally_->host_bytes; }

std::int64_t Loader::parameters() const { return tally_->parameters; }

std::vector<std::string> Loader::unused() const {
  std::vector<std::string> names = tally_->weights->names();
  std::erase_if(names, [&](const std::string& name) {
    const auto holds_it = [&](const std::string& prefix) { return name.starts_with(prefix); };
    return tally_->seen.contains(name) || std::ranges::any_of(tally_->ignored_prefixes, holds_it);
  });
  return names;
}

MatrixSource Loader::as_packed(const MatrixSource& weights, Precision precision) const {
  const bool rounds = tally_->options.rounds_decoder_to_4_bits && is_in_decoder_layer_ &&
                      precision != Precision::kExact;
  return rounds ? rounded_to_4_bits(weights) : weights;
}

std::string Loader::use(std::string_view name) const {
  std::string full_name = prefix_ + std::string(name);
  for (std::string& stored : tally_->weights->stored_as(full_name))
    tally_->seen.insert(std::move(stored));
  return full_name;
}

}  // namespace stillframe::nn
