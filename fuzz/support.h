#pragma once

// A fuzzer stops at a sanitizer's report, at a broken `expect`, and at any exception but `Error`.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace stillframe::fuzz {

/// Each fuzzer defines this.
void test_input(std::string_view input);

/// What stands before the first zero byte, and after it.
inline std::pair<std::string_view, std::string_view> split_input(std::string_view input) {
  const std::size_t zero = input.find('\0');
  if (zero == std::string_view::npos) return {input, {}};
  return {input.substr(0, zero), input.substr(zero + 1)};
}

/// A refusal is one line, which starts with what is at fault.
inline void check_refusal(const Error& error, std::string_view origin) {
  const std::string_view message = error.what();
  expect(message.starts_with(origin), "a refusal that names its origin");
  expect(message.find('\n') == std::string_view::npos, "a refusal on one line");
}

/// A file in memory with this content, until the next call.
inline std::filesystem::path file_of(std::string_view content) {
  static const int descriptor = memfd_create("input", MFD_CLOEXEC);
  expect(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, content.data(), content.size(), 0) == std::ssize(content),
         "a file in memory");
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace stillframe::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  stillframe::fuzz::test_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
