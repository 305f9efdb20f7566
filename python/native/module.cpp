// stillframe._native.core. Its types are in core.pyi, and only the package itself uses it.

#include "bindings.h"
#include "options/spelling.h"
#include "stillframe/error.h"
#include "values.h"

namespace stillframe::python {
namespace {

/// Raises an `Error` with its options spelled as Python's keywords. `value_error` is the class for
/// a fault in what was asked.
void translate_error(const std::exception_ptr& exception, void* value_error) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const bool is_callers_fault =
        error.kind() != ErrorKind::kInternal && error.kind() != ErrorKind::kCancelled;
    PyErr_SetObject(is_callers_fault ? static_cast<PyObject*>(value_error) : PyExc_RuntimeError,
                    to_python_text(error.diagnostic().text(options::spell_as_keyword)).ptr());
  }
}

}  // namespace
}  // namespace stillframe::python

NB_MODULE(core, module) {
  using namespace stillframe::python;
  nb::set_leak_warnings(
      false);  // A pruner is never freed, and it keeps its module's globals alive.
  module.attr("version") = STILLFRAME_VERSION;
  PyObject* const error = PyErr_NewException("stillframe.Error", PyExc_ValueError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate_error, error);
  bind_request(module);
  bind_results(module);
  bind_engine(module);
  bind_pruners(module);
}
