#pragma once

#include <nanobind/nanobind.h>

namespace stillframe::python {

namespace nb = nanobind;

void bind_request(nb::module_& module);
void bind_results(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_pruners(nb::module_& module);

}  // namespace stillframe::python
