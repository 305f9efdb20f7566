#include "checkpoint/gguf/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "base/float16.h"
#include "base/grid.h"

namespace stillframe::gguf {
namespace {

using Byte = std::uint8_t;

float half_at(const Byte* bytes) {
  const auto bits = static_cast<std::uint16_t>(bytes[0] | bytes[1] << 8);
  float value = 0;
  widen_float16({&bits, 1}, {&value, 1});
  return value;
}

GridScale centred(float step, int zero_point) {
  return {step, -step * static_cast<float>(zero_point)};
}

/// ggml spreads neighbouring weights over neighbouring bytes: the lowest `Bits` of `Run` bytes come
/// first, and then the next bits of the same bytes. This adds `count` such fields, shifted, to
/// `levels`.
template <int Bits, int Run>
void add_fields(const Byte* bytes, int count, int shift, Byte* levels) {
  for (int done = 0; done < count; bytes += Run) {
    for (int place = 0; place < 8; place += Bits, done += Run) {
      for (int i = 0; i < Run; ++i)
        levels[done + i] |= (bytes[i] >> place & ((1 << Bits) - 1)) << shift;
    }
  }
}

// Blocks of 32. Each starts with its step, and those whose names end in 1 have an offset next.

void decode_q4_0(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = centred(half_at(block), 8);
  add_fields<4, 16>(block + 2, 32, 0, levels);
}

void decode_q4_1(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = {half_at(block), half_at(block + 2)};
  add_fields<4, 16>(block + 4, 32, 0, levels);
}

void decode_q5_0(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = centred(half_at(block), 16);
  add_fields<1, 1>(block + 2, 32, 4, levels);
  add_fields<4, 16>(block + 6, 32, 0, levels);
}

void decode_q5_1(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = {half_at(block), half_at(block + 2)};
  add_fields<1, 1>(block + 4, 32, 4, levels);
  add_fields<4, 16>(block + 8, 32, 0, levels);
}

void decode_q8_0(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = centred(half_at(block), 128);
  for (int i = 0; i < 32; ++i) levels[i] = block[2 + i] ^ 0x80;
}

// The K types have blocks of 256, with small integers that multiply the block's scale for each
// group.

void decode_q2_k(const Byte* block, Byte* levels, GridScale* scales) {
  const float step = half_at(block + 80);
  const float least = half_at(block + 82);
  for (int g = 0; g < 16; ++g) scales[g] = {step * (block[g] & 15), -least * (block[g] >> 4)};
  add_fields<2, 32>(block + 16, 256, 0, levels);
}

void decode_q3_k(const Byte* block, Byte* levels, GridScale* scales) {
  Byte factors[16]{};
  add_fields<4, 8>(block + 96, 16, 0, factors);
  add_fields<2, 4>(block + 104, 16, 4, factors);
  const float step = half_at(block + 108);
  for (int g = 0; g < 16; ++g) scales[g] = centred(step * (factors[g] - 32), 4);
  add_fields<1, 32>(block, 256, 2, levels);
  add_fields<2, 32>(block + 32, 256, 0, levels);
}

/// Q4_K and Q5_K start with two scales, and then 12 bytes with two factors of 6 bits for each
/// group.
void decode_k_scales(const Byte* block, GridScale* scales) {
  const float step = half_at(block);
  const float least = half_at(block + 2);
  const Byte* const packed = block + 4;
  for (int g = 0; g < 4; ++g) {
    scales[g] = {step * (packed[g] & 63), -least * (packed[4 + g] & 63)};
    scales[4 + g] = {step * ((packed[8 + g] & 15) | packed[g] >> 6 << 4),
                     -least * (packed[8 + g] >> 4 | packed[4 + g] >> 6 << 4)};
  }
}

void decode_q4_k(const Byte* block, Byte* levels, GridScale* scales) {
  decode_k_scales(block, scales);
  add_fields<4, 32>(block + 16, 256, 0, levels);
}

void decode_q5_k(const Byte* block, Byte* levels, GridScale* scales) {
  decode_k_scales(block, scales);
  add_fields<1, 32>(block + 16, 256, 4, levels);
  add_fields<4, 32>(block + 48, 256, 0, levels);
}

void decode_q6_k(const Byte* block, Byte* levels, GridScale* scales) {
  const float step = half_at(block + 208);
  for (int g = 0; g < 16; ++g)
    scales[g] = centred(step * static_cast<std::int8_t>(block[192 + g]), 32);
  add_fields<4, 64>(block, 256, 0, levels);
  add_fields<2, 32>(block + 128, 256, 4, levels);
}

/// The four bits of the IQ4 types choose among unevenly spaced levels.
void decode_uneven(const Byte* bytes, int count, Byte* levels) {
  constexpr std::array kLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                               1,    13,   25,  38,  53,  69,  89,  113};
  add_fields<4, 16>(bytes, count, 0, levels);
  for (int i = 0; i < count; ++i) levels[i] = kLevels[levels[i]] + 128;
}

void decode_iq4_nl(const Byte* block, Byte* levels, GridScale* scales) {
  *scales = centred(half_at(block), 128);
  decode_uneven(block + 2, 32, levels);
}

void decode_iq4_xs(const Byte* block, Byte* levels, GridScale* scales) {
  Byte factors[8]{};
  add_fields<2, 1>(block + 2, 8, 4, factors);
  add_fields<4, 1>(block + 4, 8, 0, factors);
  for (int g = 0; g < 8; ++g) scales[g] = centred(half_at(block) * (factors[g] - 32), 128);
  decode_uneven(block + 8, 256, levels);
}

void copy_floats(std::span<const Byte> bytes, std::span<float> out) {
  std::memcpy(out.data(), bytes.data(), out.size_bytes());
}

template <auto widen>
void widen_halves(std::span<const Byte> bytes, std::span<float> out) {
  widen({reinterpret_cast<const std::uint16_t*>(bytes.data()), out.size()}, out);
}

}  // namespace

const TensorType* find_type(std::uint32_t number) {
  static const std::map<std::uint32_t, TensorType> types{
      {0, {1, 4, copy_floats}},
      {1, {1, 2, widen_halves<widen_float16>}},
      {30, {1, 2, widen_halves<widen_bfloat16>}},
      {2, {32, 18, nullptr, decode_q4_0, 32, 4}},
      {3, {32, 20, nullptr, decode_q4_1, 32, 4}},
      {6, {32, 22, nullptr, decode_q5_0, 32, 5}},
      {7, {32, 24, nullptr, decode_q5_1, 32, 5}},
      {8, {32, 34, nullptr, decode_q8_0, 32, 8}},
      {10, {256, 84, nullptr, decode_q2_k, 16, 2}},
      {11, {256, 110, nullptr, decode_q3_k, 16, 3}},
      {12, {256, 144, nullptr, decode_q4_k, 32, 4}},
      {13, {256, 176, nullptr, decode_q5_k, 32, 5}},
      {14, {256, 210, nullptr, decode_q6_k, 16, 6}},
      {20, {32, 18, nullptr, decode_iq4_nl, 32, 8}},
      {23, {256, 136, nullptr, decode_iq4_xs, 32, 8}}};
  const auto found = types.find(number);
  return found == types.end() ? nullptr : &found->second;
}

std::string type_name(std::uint32_t number) {
  static const std::map<std::uint32_t, std::string> unsupported{
      {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"}, {21, "IQ3_S"}, {22, "IQ2_S"},
      {29, "IQ1_M"},   {34, "TQ1_0"},  {35, "TQ2_0"},   {39, "MXFP4"}, {40, "NVFP4"}};
  const auto found = unsupported.find(number);
  return found == unsupported.end() ? fmt::format("number {}", number) : found->second;
}

MatrixSource matrix_of_blocks(const TensorType& type, int rows, int columns,
                              std::function<void(std::int64_t, std::span<std::byte>)> read) {
  const auto read_rows = [=, read = std::move(read)](int first_row, std::size_t values) {
    std::vector<Byte> bytes(values / type.block_size * type.block_bytes);
    read(std::int64_t{first_row} * (columns / type.block_size) * type.block_bytes,
         std::as_writable_bytes(std::span(bytes)));
    return bytes;
  };
  if (type.widen != nullptr) {
    return {rows, columns, [=](int first_row, std::span<float> out) {
              type.widen(read_rows(first_row, out.size()), out);
            }};
  }
  const auto decode = [=](int first_row, std::span<Byte> levels, std::span<GridScale> scales) {
    const std::vector<Byte> bytes = read_rows(first_row, levels.size());
    std::ranges::fill(levels, 0);
    for (std::size_t first = 0; first < levels.size(); first += type.block_size) {
      type.decode(&bytes[first / type.block_size * type.block_bytes], &levels[first],
                  &scales[first / type.group_size]);
    }
  };
  return dequantized(rows, columns, {type.group_size, decode}, type.bits);
}

}  // namespace stillframe::gguf
