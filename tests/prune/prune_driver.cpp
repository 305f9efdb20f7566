// Runs a pruning method for the Python tests beside it.
//
// Standard input is a JSON object with "method", "rate", "grid" as [groups, rows, columns], and
// "values" as [tokens * width]. The reply, on standard output, has "count", "kept" and "merged".

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "prune/registry.h"

namespace stillframe {
namespace {

using nlohmann::json;

json prune(const json& request) {
  const std::string method = request.at("method");
  const auto pruner = find_pruner(method, MediaKind::kVideo);
  if (!pruner) fail("{}: no such method", method);

  const json& grid = request.at("grid");
  const PruneTask task{.grid = {grid.at(0), grid.at(1), grid.at(2)}, .rate = request.at("rate")};
  const std::vector<float> values = request.at("values");
  const int width = static_cast<int>(values.size()) / task.grid.size();
  const Selection selection = pruner->select(task, {.values = values, .width = width});
  return {{"count", pruner->count(task).value()},
          {"kept", selection.kept},
          {"merged", selection.merged}};
}

}  // namespace
}  // namespace stillframe

int main() {
  try {
    std::cout << stillframe::prune(nlohmann::json::parse(std::cin)) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
