#pragma once

#include <memory>

#include "cli/commands.h"
#include "service/service.h"

namespace stillframe::cli {

/// Shows the memory plan, and then loads the model.
std::unique_ptr<service::Service> load_service(Settings settings, Console& console);

}  // namespace stillframe::cli
