// The types of stillframe/completion.h and stream.h.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "openai/reports.h"
#include "stillframe/stream.h"
#include "values.h"

namespace stillframe::python {
namespace {

std::vector<int> token_ids(const Completion& completion) {
  std::vector<int> ids;
  ids.reserve(completion.tokens.size());
  for (const GeneratedToken& token : completion.tokens) ids.push_back(token.chosen.id);
  return ids;
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<TokenLogprob>(module, "TokenLogprob")
      .def_ro("id", &TokenLogprob::id)
      .def_ro("logprob", &TokenLogprob::logprob)
      .def_prop_ro("text", [](const TokenLogprob& token) { return to_python_text(token.bytes); });
  nb::class_<GeneratedToken>(module, "GeneratedToken")
      .def_ro("chosen", &GeneratedToken::chosen)
      .def_ro("top", &GeneratedToken::top);
  nb::class_<ToolCall>(module, "ToolCall")
      .def_ro("id", &ToolCall::id)
      .def_ro("name", &ToolCall::name)
      .def_ro("arguments", &ToolCall::arguments);
  nb::class_<ToolCallDelta, ToolCall>(module, "ToolCallDelta")
      .def_ro("index", &ToolCallDelta::index);
  nb::class_<Delta>(module, "Delta")
      .def_ro("index", &Delta::index)
      .def_ro("text", &Delta::text)
      .def_ro("reasoning", &Delta::reasoning)
      .def_ro("tool_calls", &Delta::tool_calls)
      .def_ro("token", &Delta::token)
      .def_prop_ro("finish_reason", [](const Delta& delta) {
        return delta.finish_reason ? std::optional(name_of(*delta.finish_reason)) : std::nullopt;
      });
  nb::class_<Completion>(module, "Completion")
      .def_ro("text", &Completion::text)
      .def_ro("reasoning", &Completion::reasoning)
      .def_ro("tool_calls", &Completion::tool_calls)
      .def_ro("tokens", &Completion::tokens)
      .def_ro("stop_reason", &Completion::stop_reason)
      .def_ro("cached_tokens", &Completion::cached_tokens)
      .def_prop_ro("token_ids", &token_ids)
      .def_prop_ro("finish_reason",
                   [](const Completion& completion) { return name_of(completion.finish_reason); })
      .def("report", [](const Completion& completion) {
        return to_python(openai::extension_json(completion));
      });
}

}  // namespace stillframe::python
