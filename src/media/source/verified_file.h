#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "media/source.h"

namespace stillframe {

/// Reads a file where it lies, up to the size that it had when it was opened. Each block's checksum
/// is kept from its first reading, and a later reading that differs fails. What is appended to the
/// file does not matter. Memory grows as the square root of the size, to 9 MiB for 1 TiB.
std::shared_ptr<const ByteSource> verified_file(std::unique_ptr<const File> file, std::string name);

}  // namespace stillframe
