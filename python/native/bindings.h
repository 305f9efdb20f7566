#pragma once

#include <nanobind/nanobind.h>

namespace stillframe::python {

namespace nb = nanobind;

void bind_media(nb::module_& module);
void bind_pruners(nb::module_& module);
void bind_service(nb::module_& module);

}  // namespace stillframe::python
