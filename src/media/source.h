#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "media/byte_source.h"

namespace stillframe {

inline constexpr const char* kStandardInput = "/dev/stdin";

/// Opens a path that the local user gave. If it is a pipe, this blocks until the pipe has ended.
std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path,
                                              const std::stop_token& stop = {});

/// Opens a regular file, which errors and warnings will call `name`. A pipe is refused, so a path
/// from a server's client cannot block the request.
std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path, std::string name);

}  // namespace stillframe
