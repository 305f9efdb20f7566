#pragma once

#include <concepts>
#include <memory>
#include <string>

#include "stillframe/pruner.h"

namespace stillframe {

/// One of these at namespace scope makes `Method` available before `main` starts.
template <std::derived_from<Pruner> Method>
struct Registration {
  explicit Registration(const std::string& name) {
    register_pruner(name, std::make_shared<Method>());
  }
};

}  // namespace stillframe
