#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <memory>
#include <tuple>

#include "bindings.h"
#include "cli/arguments.h"
#include "media.h"
#include "openai/responses.h"

namespace stillframe::python {
namespace {

/// Takes the name of a stage, and the bytes done and in all. Python checks for Ctrl-C in it.
using OnProgress = std::function<void(std::string_view, std::int64_t, std::int64_t)>;

/// The server's service, without its sockets.
class Engine {
 public:
  Engine(const std::vector<std::string>& flags, const OnProgress& on_progress) {
    std::vector<const char*> words(flags.size());
    std::ranges::transform(flags, words.begin(), &std::string::c_str);
    cli::ServiceArguments arguments = cli::parse_service_flags(words);
    arguments.service.workload.queue_length = 0;  // Python's threads are the queue.
    arguments.service.reports_cached_tokens = true;
    arguments.service.caps_answers = false;
    arguments.model.spelling = options::spell_as_keyword;
    arguments.model.on_progress = [on_progress](const Progress& progress) {
      const bool is_download = progress.stage == Progress::Stage::kDownload;
      on_progress(is_download ? progress.subject : "Loading", progress.done, progress.total);
    };
    const auto model = std::make_shared<const Model>(arguments.model);
    const MemoryPlan plan = plan_memory(*model, arguments.engine, arguments.service.workload);
    warnings_ = arguments.warnings;
    std::ranges::copy(plan.warnings, std::back_inserter(warnings_));
    service_ = std::make_unique<service::Service>(model, arguments.engine, plan, arguments.service);
  }

  /// A forked child has none of the service's threads, and would wait for ever to join them. So it
  /// leaves the service in place, whose memory it shares with its parent anyway.
  ~Engine() {
    if (getpid() != process_) std::ignore = service_.release();
  }

  const std::vector<std::string>& warnings() const { return warnings_; }
  int most_running() const { return service_->runner().memory().running_requests; }

  nb::dict default_sampling() const {
    const SamplingOptions& sampling = service_->defaults().sampling;
    nb::dict fields;
    fields["temperature"] = sampling.temperature;
    fields["top_p"] = sampling.top_p;
    fields["top_k"] = sampling.top_k;
    fields["min_p"] = sampling.min_p;
    fields["repetition_penalty"] = sampling.repetition_penalty;
    if (sampling.max_tokens) fields["max_tokens"] = *sampling.max_tokens;
    return fields;
  }

  /// From the JSON of a chat request to that of its completion.
  std::string answer(std::string body, const std::map<std::string, Media>& media,
                     std::optional<openai::RawPrompt> prompt, const Cancellation& cancellation) {
    service::Call call{.endpoint = openai::Endpoint::kChat,
                       .id = openai::random_id(),
                       .body = std::move(body),
                       .lease = MemoryBudget::Lease(service_->uploads()),
                       .stop = cancellation.get_token(),
                       .enclosures = {.prompt = std::move(prompt)}};
    for (const auto& [url, item] : media) call.enclosures.media[url] = item.media;
    service::Outcome outcome = service_->handle(std::move(call));
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    return std::move(outcome.body);
  }

 private:
  std::vector<std::string> warnings_;
  pid_t process_ = getpid();
  std::unique_ptr<service::Service> service_;
};

}  // namespace

void bind_service(nb::module_& module) {
  using namespace nb::literals;
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<const std::vector<std::string>&, const OnProgress&>(), without_gil)
      .def_prop_ro("warnings", &Engine::warnings)
      .def_prop_ro("most_running", &Engine::most_running)
      .def("default_sampling", &Engine::default_sampling)
      .def("answer", &Engine::answer, "body"_a, "media"_a, "prompt"_a.none(), "cancellation"_a,
           without_gil);
}

}  // namespace stillframe::python
