#pragma once

// The card's memory. Its addresses are none of the host's, so a plain access crashes, and these
// functions check each one against its allocation. What was never written reads as NaN.

#include <cstddef>

namespace emulation::card_memory {

void* allocate(std::size_t bytes);
std::size_t size_of(const void* allocation);
void release(const void* allocation);

bool holds(const void* address);
void read(void* to, const void* address, std::size_t bytes);
void write(void* address, const void* from, std::size_t bytes);

}  // namespace emulation::card_memory
