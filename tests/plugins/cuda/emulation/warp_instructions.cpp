// The instructions that a warp runs together. The places of numbers follow the formulas of the PTX
// ISA ("Matrix Fragments for mma.m16n8k16 with floating point type", and "ldmatrix").

#include <array>
#include <bitset>

#include "emulation/machine.h"
#include "ptx.cuh"

namespace emulation {
namespace {

using Lanes = std::span<void* const, kWarp>;

template <class Operands>
Operands& of(Lanes lanes, int lane) {
  return *static_cast<Operands*>(lanes[lane]);
}

struct Shuffle {
  int value;
  int distance;
  int result = 0;
};

void shuffle(Lanes lanes) {
  for (int lane = 0; lane < kWarp; ++lane) {
    auto& own = of<Shuffle>(lanes, lane);
    own.result = of<Shuffle>(lanes, lane ^ own.distance).value;
  }
}

struct MatrixLoad {
  const void* row;
  std::array<std::uint16_t, 8> result{};
};

template <bool Transposed>
void load_four_matrices(Lanes lanes) {
  for (int matrix = 0; matrix < 4; ++matrix) {
    std::uint16_t numbers[8][8];
    std::bitset<8> banks;  // In fours: 32 banks of 4 bytes.
    for (int row = 0; row < 8; ++row) {
      const void* const address = of<MatrixLoad>(lanes, 8 * matrix + row).row;
      load_as_warp(numbers[row], address);
      banks.set(reinterpret_cast<std::uintptr_t>(address) / 16 % 8);
    }
    require(banks.all(), "rows of a matrix in the same banks, which is right but slow");
    for (int lane = 0; lane < kWarp; ++lane) {
      for (int i = 0; i < 2; ++i) {
        const int row = lane / 4;
        const int column = lane % 4 * 2 + i;
        of<MatrixLoad>(lanes, lane).result[2 * matrix + i] =
            Transposed ? numbers[column][row] : numbers[row][column];
      }
    }
  }
}

template <bool Transposed>
uint4 load_matrices(const void* row) {
  MatrixLoad operands{row};
  run_as_warp(load_four_matrices<Transposed>, &operands);
  return std::bit_cast<uint4>(operands.result);
}

struct Fragments {
  std::array<std::uint16_t, 8> a;
  std::array<std::uint16_t, 4> b;
  float* c;
};

void multiply_add(Lanes lanes) {
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < kWarp; ++lane) {
    const Fragments& own = of<Fragments>(lanes, lane);
    const int group = lane >> 2;
    const int in_group = lane % 4;
    for (int i = 0; i < 8; ++i) {
      const int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      a[row][in_group * 2 + (i & 1) + (i < 4 ? 0 : 8)] = widen(own.a[i]);
    }
    for (int i = 0; i < 4; ++i)
      b[in_group * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = widen(own.b[i]);
  }
  float d[16][8] = {};
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) d[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      of<Fragments>(lanes, lane).c[i] += d[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
    }
  }
}

}  // namespace
}  // namespace emulation

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
int __shfl_xor_sync(unsigned mask, int value, int distance) {
  emulation::require(mask == 0xffffffff && distance < emulation::kWarp, "an unusual shuffle");
  emulation::Shuffle operands{value, distance};
  emulation::run_as_warp(emulation::shuffle, &operands);
  return operands.result;
}

namespace stillframe::cuda {

uint4 load_matrices(const void* row) { return emulation::load_matrices<false>(row); }

uint4 load_matrices_transposed(const void* row) { return emulation::load_matrices<true>(row); }

void multiply_add(float (&c)[4], uint4 a, uint2 b) {
  emulation::Fragments operands{std::bit_cast<std::array<std::uint16_t, 8>>(a),
                                std::bit_cast<std::array<std::uint16_t, 4>>(b), c};
  emulation::run_as_warp(emulation::multiply_add, &operands);
}

}  // namespace stillframe::cuda
