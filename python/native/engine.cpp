#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "bindings.h"
#include "engine/stream_state.h"
#include "engine/watch/watch_state.h"
#include "net/url.h"
#include "options/settings.h"
#include "service/answer_memory.h"
#include "service/call.h"
#include "values.h"

namespace stillframe::python {
namespace {

/// Deletes an object that joins threads. Those may need the GIL, to run a pruner or to release an
/// array. A forked child does not have them and would wait for ever, so it leaves the object alone.
struct JoiningDelete {
  pid_t process = getpid();

  template <class T>
  void operator()(T* object) const {
    if (getpid() != process) return;
    const nb::gil_scoped_release released;
    delete object;
  }
};

template <class T>
using Threaded = std::unique_ptr<T, JoiningDelete>;

struct PythonStream {
  Threaded<Stream> stream;
  /// The stream's thread writes this, so it may be read only once there is a token.
  std::shared_ptr<std::vector<TokenId>> prompt_token_ids;
};

struct PythonWatch {
  Threaded<WatchState> state;
  WatchOptions options;

  /// Returns None after the last event. It waits in short steps, so that Ctrl-C can interrupt it.
  nb::object next() const {
    while (!without_gil([&] { return state->wait_for(std::chrono::milliseconds(50)); })) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    const std::optional<WatchEvent> event = without_gil([&] { return state->next({}); });
    return event ? to_python(openai::json_of(*event, options)) : nb::none();
  }

 private:
  template <class Work>
  static std::invoke_result_t<Work> without_gil(const Work& work) {
    const nb::gil_scoped_release released;
    return work();
  }
};

/// Takes the name of a file or a stage, and the bytes done and in all. Python checks for Ctrl-C in
/// it.
using OnProgress = std::function<void(std::string_view, std::int64_t, std::int64_t)>;

/// Reads the arguments of `LLM(...)`. An unknown one is a TypeError, as for any Python function.
options::Settings configure(nb::handle keywords) {
  try {
    return options::configure(to_tree(keywords), options::kPython);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    throw nb::type_error(("LLM() has no argument " + error.diagnostic().part).c_str());
  }
}

/// A `Service`, so that Python has the server's defaults, limits and rules for URLs.
class PythonEngine {
 public:
  PythonEngine(nb::handle keywords, const OnProgress& on_progress) {
    options::Settings settings = configure(keywords);
    settings.service.workload.queue_length = 0;  // Python's threads are the queue.
    settings.model.on_progress = [on_progress](const Progress& progress) {
      const bool is_download = progress.stage == Progress::Stage::kDownload;
      on_progress(is_download ? progress.subject : "Loading", progress.done, progress.total);
    };
    const nb::gil_scoped_release released;
    const auto model = std::make_shared<const Model>(settings.model);
    const MemoryPlan plan = plan_memory(*model, settings.engine, settings.service.workload);
    warnings_ = settings.warnings;
    std::ranges::copy(plan.warnings, std::back_inserter(warnings_));
    service_.reset(new service::Service(model, settings.engine, plan, settings.service));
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

  /// `keywords` are the request's options: those of `SamplingParams`, and those for media. It
  /// empties `request`, so that the media is freed as soon as it has been encoded.
  PythonStream submit(Request& request, nb::handle keywords, bool has_live_reader) {
    auto token_ids = std::make_shared<std::vector<TokenId>>();
    auto job = [&service = *service_, api = openai::ApiRequest{std::exchange(request, {})},
                fields = to_config(keywords), has_live_reader,
                token_ids](const std::stop_token& stop, const ProgressCallback& /*on_progress*/,
                           const StepCallback& on_step) mutable {
      service::Call call(service, "", MemoryBudget::Lease(service.uploads()), stop);
      call.read_options(fields, api);
      call.load_media(api);
      std::vector<PromptPlan> plans = call.lay_out(api);
      plans.front().require_room();
      *token_ids = plans.front().token_ids();
      service::AnswerMemory memory(service.uploads(), api, plans);
      return call.generate(std::move(plans), api.request, has_live_reader,
                           [&](int choice, const AnswerStep& step, const Completion& so_far) {
                             memory.add_token();
                             on_step(choice, step, so_far);
                           });
    };
    return {Threaded<Stream>(new Stream(std::make_unique<StreamState>(std::move(job)))), token_ids};
  }

  /// `source` is a path, a URL or the bytes of a file. A camera is usually at a private address,
  /// and this one is the caller's own choice, so only a list of allowed hosts limits it.
  PythonWatch watch(nb::handle source, nb::handle keywords) {
    WatchRequest request{MediaFile(), openai::read_watch_options(to_config(keywords))};
    if (nb::bytes bytes; nb::try_cast(source, bytes, /*convert=*/false)) {
      const auto* const first = static_cast<const std::uint8_t*>(bytes.data());
      request.source = Bytes(std::vector(first, first + bytes.size()));
    } else if (std::string url; nb::try_cast(source, url) && net::is_url(url)) {
      request.source = StreamUrl{url};
    } else {
      request.source = MediaFile{nb::cast<std::filesystem::path>(source)};
    }
    auto job = [&service = *service_, source = feed_source_of(request),
                options = request.options](const WatchControl& control) mutable {
      service::Call call(service, "", MemoryBudget::Lease(service.uploads()), control.cancel);
      auto* address = std::get_if<feed::Address>(&source);
      if (address && !service.options().access.domains.empty())
        address->rules = &service.addresses();
      call.watch(source, options, control);
    };
    return {Threaded<WatchState>(new WatchState(std::move(job))), std::move(request.options)};
  }

 private:
  std::vector<std::string> warnings_;
  Threaded<service::Service> service_;
};

}  // namespace

void bind_engine(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<PythonStream>(module, "Stream")
      .def(
          "next", [](PythonStream& self) { return self.stream->next(); }, without_gil)
      .def(
          "result", [](PythonStream& self) { return self.stream->result(); }, without_gil)
      .def(
          "cancel", [](PythonStream& self) { self.stream->cancel(); }, without_gil)
      .def_prop_ro("prompt_token_ids",
                   [](const PythonStream& self) { return *self.prompt_token_ids; });
  nb::class_<PythonWatch>(module, "Watch")
      .def("next", &PythonWatch::next)
      .def("stop", [](PythonWatch& self) { self.state->stop(); }, without_gil);
  nb::class_<PythonEngine>(module, "Engine")
      .def(nb::init<nb::handle, const OnProgress&>())
      .def_prop_ro("warnings", &PythonEngine::warnings)
      .def_prop_ro("most_running", &PythonEngine::most_running)
      .def("default_sampling", &PythonEngine::default_sampling)
      .def("watch", &PythonEngine::watch, nb::keep_alive<0, 1>())
      .def("submit", &PythonEngine::submit, nb::keep_alive<0, 1>());
}

}  // namespace stillframe::python
