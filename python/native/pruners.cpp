#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "stillframe/pruner.h"

namespace stillframe::python {
namespace {

class FunctionPruner final : public Pruner {
 public:
  /// The function is never freed, because the registry of pruners outlives the interpreter.
  FunctionPruner(nb::callable select, PrunerTraits traits)
      : select_(select.release()), traits_(traits) {}

  PrunerTraits traits() const override { return traits_; }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
    const auto [groups, rows, columns] = task.grid;
    const auto size = [](int count) { return static_cast<std::size_t>(count); };
    const nb::gil_scoped_acquire acquired;
    nb::ndarray<nb::numpy, const float> values(
        embeddings.values.data(),
        {size(groups), size(rows), size(columns), size(embeddings.width)});
    auto [kept, merged] = nb::cast<std::pair<std::vector<int>, Floats>>(
        select_(values.cast(nb::rv_policy::copy), task.rate, task.changed));
    return {std::move(kept), {merged.data(), merged.data() + merged.size()}};
  }

 private:
  nb::handle select_;
  PrunerTraits traits_;
};

}  // namespace

void bind_pruners(nb::module_& module) {
  module.def(
      "register_pruner", [](const std::string& name, nb::callable select, bool needs_changes) {
        const PrunerTraits traits{
            .images = !needs_changes, .needs_rate = !needs_changes, .needs_changes = needs_changes};
        register_pruner(name, std::make_shared<FunctionPruner>(std::move(select), traits));
      });
}

}  // namespace stillframe::python
