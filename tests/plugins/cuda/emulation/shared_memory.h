#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace emulation {

/// Who touches shared memory, and after how many barriers.
struct Access {
  static constexpr int kSeveral = -1;

  std::int64_t block_barriers = -1;
  int warp_barriers = 0;
  std::int16_t warp = kSeveral;
  std::int16_t lane = kSeveral;

  bool is_surely_before(const Access& later) const;
};

/// One block's shared memory. It refuses any two accesses to a word, one of them a write, that no
/// barrier puts in order, whichever way the threads happened to run.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t bytes);

  void* data() { return bytes_.data(); }

  /// For a new block: every number becomes NaN.
  void forget();

  void read(const Access& access, void* to, const void* address, std::size_t bytes);
  void write(const Access& access, void* address, const void* from, std::size_t bytes);

  /// Nobody may touch these bytes until `end_copy`, which counts as a write.
  void begin_copy(const Access& access, void* address, std::size_t bytes);
  void end_copy(const Access& access, void* address, const void* from, std::size_t bytes);

 private:
  struct Word {
    Access written;
    Access read;
    bool awaits_copy = false;
  };

  template <class Function>
  void for_each_word(const void* address, std::size_t bytes, Function visit);

  std::vector<std::byte> bytes_;
  std::vector<Word> words_;
};

}  // namespace emulation
