#pragma once

#include <memory>
#include <string>

#include "checkpoint/repository.h"

namespace stillframe {

/// A model whose files are all in `folder`.
std::unique_ptr<Repository> open_folder_repository(std::string folder);

/// The files in a folder and one level below it, relative to it.
std::vector<std::string> list_files(const std::filesystem::path& folder);

}  // namespace stillframe
