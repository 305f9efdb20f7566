#pragma once

#include <memory>
#include <string>

#include "checkpoint/repository.h"

namespace stillframe {

/// A model whose files are all in `folder`.
std::unique_ptr<Repository> open_folder_repository(std::string folder);

}  // namespace stillframe
