#include <gtest/gtest.h>

#include <cstdlib>

#include "engine/tiny_decoder.h"

#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)  // They have their own.

namespace {

thread_local int allocations = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++allocations;
  return std::aligned_alloc(static_cast<std::size_t>(alignment), bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace stillframe {
namespace {

TEST(Generation, AStepAllocatesNothingUnlessItFillsAPage) {
  for (const bool int8 : {false, true}) {
    const TinyDecoder model{.int8 = int8};
    StepLoop loop = model.make_loop(64, 1024);
    std::vector<float> unused;
    Sampler sampler({.temperature = 1, .seed = 1, .top_p = 0.9}, {});
    // Both prompts end on a page's first token, and the longer has its keys cut into spans.
    for (const int pages : {1, 40}) {
      Generation generation = model.generation(pages * kPageSize - 1, unused);
      generation.choose = [&](Logits logits) { return sampler(logits); };
      loop.decoder().add(pages, std::move(generation));
    }
    for (int step = 0; step < 3; ++step) loop.step();

    const int before = allocations;
    ASSERT_GT(before, 0);
    for (int step = 0; step < 10; ++step) loop.step();
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(loop.stats().running, 2);
  }
}

}  // namespace
}  // namespace stillframe

#endif
