#pragma once

// A process's memory, descriptors and libraries.

#include <cstddef>
#include <filesystem>

namespace stillframe {

inline constexpr std::size_t kHugePage = 2 << 20;  ///< In bytes.

/// Asks for transparent huge pages wherever they fit. Each takes up RAM whole, once touched.
void prefer_huge_pages(void* memory, std::size_t bytes);
/// The opposite, for a system that would otherwise use them everywhere.
void avoid_huge_pages(void* memory, std::size_t bytes);

/// Has the allocator give large blocks back to the system as soon as they are freed.
void return_freed_memory();

/// As `socket`, but no child process inherits it.
int open_private_socket(int family, int type, int protocol);

/// Takes away the name of an open file, if the system can open it again without one. Returns the
/// path that opens it from now on.
std::filesystem::path hide_file(int descriptor, const std::filesystem::path& name);

/// The command or the library that holds this code.
std::filesystem::path own_file();

/// Whether loading the library would crash because its end is missing.
bool is_cut_off_library(const std::filesystem::path& file);

}  // namespace stillframe
