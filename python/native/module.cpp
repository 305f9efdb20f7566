// stillframe._native.core. Its types are in core.pyi, and only the package itself uses it.

#include "bindings.h"
#include "cli/flags/usage_error.h"

NB_MODULE(core, module) {
  using namespace stillframe;
  using namespace stillframe::python;
  nb::set_leak_warnings(false);  // A pruner is kept for good, and with it its module's globals.
  module.attr("version") = STILLFRAME_VERSION;
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<cli::UsageError> usage_error(module, "UsageError", error);
  bind_media(module);
  bind_pruners(module);
  bind_service(module);
}
