#pragma once

#include <memory>

#include "cli/commands.h"

namespace stillframe::cli {

/// Shows the memory plan, and then loads the model.
std::unique_ptr<service::Service> load_service(ServiceArguments arguments, Console& console);

}  // namespace stillframe::cli
