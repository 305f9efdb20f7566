#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/memory/capacity.h"

namespace stillframe::cli {

/// Shows a memory plan: the size of each part, how it was computed, the flags that change it, and
/// the largest image and video that fit.
class MemoryTable {
 public:
  MemoryTable(std::shared_ptr<const Model> model, MemoryPlan plan, const Workload& workload);

  std::vector<std::string> lines() const;
  std::string json() const;

 private:
  std::shared_ptr<const Model> model_;
  MemoryPlan plan_;
  Capacity image_;
  Capacity video_;
};

}  // namespace stillframe::cli
