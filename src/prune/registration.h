#pragma once

#include <concepts>
#include <memory>
#include <string>

#include "stillframe/pruner.h"

namespace stillframe {

/// Define one of these at namespace scope to register `Method` before `main` starts.
template <std::derived_from<Pruner> Method>
struct Registration {
  explicit Registration(const std::string& name) {
    register_pruner(name, std::make_shared<Method>());
  }
};

}  // namespace stillframe
