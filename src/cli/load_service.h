#pragma once

#include <memory>

#include "cli/commands.h"
#include "service/service.h"

namespace stillframe::cli {

/// Has freed memory go back to the system, and a broken connection fail only its own write.
void prepare_for_long_run();

/// Shows the memory plan, and then loads the model.
std::unique_ptr<service::Service> load_service(Settings settings, Console& console);

}  // namespace stillframe::cli
