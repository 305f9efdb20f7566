#include "cli/commands.h"
#include "cli/memory_table.h"

namespace stillframe::cli {

void plan(Settings settings, Console& console) {
  settings.model.on_progress = console.progress_listener();
  const auto model = std::make_shared<const Model>(settings.model);
  const Workload& workload = settings.service.workload;
  const MemoryPlan memory = plan_memory(*model, settings.engine, workload);
  const MemoryTable table(model, memory, workload);
  console.warn(settings.warnings);
  console.warn(memory.warnings);
  for (const std::string& line :
       settings.command.json ? std::vector{table.json()} : table.lines()) {
    console.print(line + "\n");
  }
}

}  // namespace stillframe::cli
