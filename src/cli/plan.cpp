#include "cli/commands.h"
#include "cli/memory_table.h"

namespace stillframe::cli {

void plan(ServeArguments arguments, Console& console) {
  arguments.model.on_progress = console.progress_listener();
  const auto model = std::make_shared<const Model>(arguments.model);
  const Workload& workload = arguments.service.workload;
  const MemoryPlan memory = plan_memory(*model, arguments.engine, workload);
  const MemoryTable table(model, memory, workload);
  console.warn(arguments.warnings);
  console.warn(memory.warnings);
  for (const std::string& line : arguments.json ? std::vector{table.json()} : table.lines()) {
    console.print(line + "\n");
  }
}

}  // namespace stillframe::cli
