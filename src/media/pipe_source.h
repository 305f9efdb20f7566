#pragma once

#include <filesystem>
#include <memory>

#include "media/source.h"

namespace stillframe {

/// Reads a pipe or a socket to its end, into a temporary file that has no name.
std::shared_ptr<const Source> source_of_pipe(const std::filesystem::path& path);

}  // namespace stillframe
