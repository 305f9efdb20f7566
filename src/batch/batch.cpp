#include "batch/batch.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "checkpoint/json.h"
#include "openai/errors.h"
#include "openai/responses.h"
#include "service/respond.h"

namespace stillframe::batch {

using service::Outcome;

Batch::Batch(service::Service& service, const InputFile& input, OutputFile& output,
             BatchOptions options)
    : service_(service),
      input_(input),
      output_(output),
      options_(std::move(options)),
      uuids_(input) {}

void Batch::check_earlier_results(
    const std::function<void(const InputLine&, const Outcome&)>& on_unchecked) {
  const std::string model = options_.model.hex();
  const bool is_model_newer = has_newer(options_.model_files);
  for_each(input_.lines(), [&](const InputLine& line) {
    const std::optional<Provenance> earlier = output_.provenance_of(line);
    if (!earlier) return;
    if (earlier->model.empty() ? is_model_newer : earlier->model != model) {
      return output_.reject(line);
    }
    const auto compare = [&](service::Call& call, openai::ApiRequest& api) {
      const Provenance now{model, call.digest_media(api.request).hex()};
      if (earlier->media.empty() ? has_newer(call.local_files()) : earlier->media != now.media) {
        output_.reject(line);
      } else {
        output_.confirm(line, now);
      }
      return Outcome{openai::kOk, call.id()};
    };
    std::optional<std::string> custom_id;
    const Outcome outcome = run(line, custom_id, compare);
    if (outcome.status == openai::kOk) return;
    // A fresh run would refuse the line too, unless its media is just out of reach for now.
    if (outcome.error != ErrorKind::kUnavailable) return output_.reject(line);
    output_.confirm(line, {model, earlier->media});
    const std::scoped_lock lock(callback_mutex_);
    on_unchecked(line, outcome);
  });
}

void Batch::answer(std::span<const InputLine> lines,
                   const std::function<void(const InputLine&, const Outcome&)>& on_result) {
  for_each(lines, [&](const InputLine& line) {
    Provenance provenance{options_.model.hex(), ""};
    const auto respond = [&](service::Call& call, openai::ApiRequest& api) {
      provenance.media = call.digest_media(api.request).hex();
      // The seed follows the line and not its arrival, so that the order of work changes nothing.
      std::optional<std::uint64_t>& seed = api.request.sampling.seed;
      if (!seed) seed = service_.seed_for(line.key);
      return service::respond(call, std::move(api));
    };
    std::optional<std::string> custom_id;
    const Outcome outcome = run(line, custom_id, respond);
    if (outcome.status == service::kClientLeft) return;
    output_.add(line, custom_id, outcome, provenance);
    const std::scoped_lock lock(callback_mutex_);
    on_result(line, outcome);
  });
}

void Batch::for_each(std::span<const InputLine> lines,
                     const std::function<void(const InputLine&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  std::vector<std::jthread> threads(std::min<std::size_t>(options_.lines_at_once, lines.size()));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      try {
        for (std::size_t i = 0; !stop_.stop_requested() && (i = next++) < lines.size();)
          work(lines[i]);
      } catch (...) {
        if (stop_.request_stop()) failure = std::current_exception();
      }
    });
  }
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

Outcome Batch::run(const InputLine& line, std::optional<std::string>& custom_id,
                   const LastStep& last_step) {
  const auto attempt = [&] {
    auto [endpoint, body, lease] = read_envelope(line, custom_id);
    service::Call call(service_, openai::random_id(), std::move(lease), stop_.get_token());
    try {
      openai::ApiRequest api = call.parse(endpoint, std::move(body));
      resolve_uuids(line, api.request, call);
      call.load_media(api);
      return last_step(call, api);
    } catch (const std::exception&) {
      return call.failure();
    }
  };
  try {
    while (true) {
      Outcome outcome = attempt();
      if (outcome.error != ErrorKind::kBusy) return outcome;
      std::this_thread::sleep_for(std::chrono::seconds(2));  // Other lines' media fills the memory.
    }
  } catch (const Error& error) {
    return service::refusal(openai::kBadRequest, openai::random_id(), error.diagnostic());
  }
}

Batch::Envelope Batch::read_envelope(const InputLine& line, std::optional<std::string>& custom_id) {
  const std::int64_t most = service_.runner().memory().largest_body();
  if (line.length > most) {
    fail({.kind = ErrorKind::kTooLarge,
          .cause = "the line is larger than " + format_bytes(most),
          .remedies = {{"raise", "max_request_size"}, {"raise", "max_memory"}}});
  }
  MemoryBudget::Lease lease =
      service_.uploads().take(MemoryPlan::kParsingFactor * line.length, stop_.get_token());
  const Config fields(parse_json_object(input_.read(line), "the line"), "");
  custom_id = fields.get<std::string>("custom_id");
  if (fields.get<std::string>("method", "POST") != "POST") fields.reject("method", "must be POST");
  const auto endpoint = openai::endpoint_at(fields.get<std::string>("url"));
  if (!endpoint) fields.reject("url", "must be /v1/chat/completions or /v1/completions");
  if (!fields.has_section("body")) fields.reject("body", "must be an object");

  std::string body = fields.raw("body")->dump();
  lease.shrink_to(line.length);
  return {*endpoint, std::move(body), std::move(lease)};
}

/// Gives each part that has only a uuid the URLs of the earlier line that sent it.
void Batch::resolve_uuids(const InputLine& line, Request& request, service::Call& call) const {
  for (Media* part : media_parts(request)) {
    if (!link_of(*part)->is_only_uuid()) continue;
    in_part(part->name, [&] {
      const Media sent = uuids_.find(line, *part, request.cache_salt);
      for (const std::string& url : link_of(sent)->urls) call.hold(std::ssize(url));
      part->data = sent.data;
      part->kind = sent.kind;
    });
  }
}

bool Batch::has_newer(std::span<const std::filesystem::path> files) const {
  return std::ranges::any_of(files, [&](const auto& file) { return output_.is_newer(file); });
}

}  // namespace stillframe::batch
