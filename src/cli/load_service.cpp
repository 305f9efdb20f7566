#include "cli/load_service.h"

#include <csignal>

#include "base/os/process.h"
#include "cli/memory_table.h"

namespace stillframe::cli {

void prepare_for_long_run() {
  return_freed_memory();
  std::signal(SIGPIPE, SIG_IGN);  // TLS may write to a download's socket after its peer has gone.
}

std::unique_ptr<service::Service> load_service(Settings settings, Console& console) {
  prepare_for_long_run();
  console.warn(settings.warnings);
  settings.model.on_progress = console.progress_listener();
  settings.model.spelling = options::spell_as_field;
  const auto model = std::make_shared<const Model>(settings.model);
  const Workload& workload = settings.service.workload;
  const MemoryPlan plan = plan_memory(*model, settings.engine, workload);
  console.warn(plan.warnings);
  for (const std::string& line : MemoryTable(model, plan, workload).lines()) console.note(line);
  console.note("");
  return std::make_unique<service::Service>(model, settings.engine, plan, settings.service);
}

}  // namespace stillframe::cli
