#include "batch/batch.h"

#include <algorithm>
#include <thread>

#include "base/parallel.h"
#include "base/random_id.h"
#include "checkpoint/json.h"
#include "checkpoint/json_text.h"
#include "openai/errors.h"
#include "openai/json.h"
#include "service/respond.h"

namespace stillframe::batch {

using service::Outcome;

namespace {

openai::Json result_json(const InputLine& line, const std::optional<std::string>& custom_id,
                         const Outcome& outcome) {
  using openai::Json;
  const bool is_ok = outcome.status == openai::kOk;
  const Json body = Json::parse(outcome.body);
  return {{"id", "batch-" + outcome.id},
          {"custom_id", custom_id ? Json(*custom_id) : Json()},
          {"response",
           {{"status_code", outcome.status},
            {"request_id", outcome.id},
            {"body", is_ok ? body : Json()}}},
          {"error", is_ok ? Json() : body.at("error")},
          {"stillframe", {{"line", line.number}}}};
}

}  // namespace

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
    const std::optional<Provenance> earlier = output_.provenance_of(line.key);
    if (!earlier) return;
    if (earlier->model.empty() ? is_model_newer : earlier->model != model) {
      return output_.reject(line.key);
    }
    const auto compare = [&](service::Call& call, openai::ApiRequest& api) {
      const Provenance now{model, call.digest_media(api.request).hex()};
      if (earlier->media.empty() ? has_newer(call.local_files()) : earlier->media != now.media) {
        output_.reject(line.key);
      } else {
        output_.confirm(line.key, now);
      }
      return Outcome{openai::kOk, call.id()};
    };
    std::optional<std::string> custom_id;
    const Outcome outcome = run(line, custom_id, compare);
    if (outcome.status == openai::kOk) return;
    // A fresh run would refuse the line too, unless its media is just out of reach for now.
    if (outcome.error != ErrorKind::kUnavailable) return output_.reject(line.key);
    output_.confirm(line.key, {model, earlier->media});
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
    output_.add(line.key, result_json(line, custom_id, outcome), provenance);
    const std::scoped_lock lock(callback_mutex_);
    on_result(line, outcome);
  });
}

void Batch::for_each(std::span<const InputLine> lines,
                     const std::function<void(const InputLine&)>& work) {
  for_each_in_parallel(lines.size(), options_.lines_at_once, stop_,
                       [&](std::size_t i) { work(lines[i]); });
}

Outcome Batch::run(const InputLine& line, std::optional<std::string>& custom_id,
                   const LastStep& last_step) {
  const auto attempt = [&] {
    auto [endpoint, body, lease] = read_envelope(line, custom_id);
    service::Call call(service_, random_id(), std::move(lease), stop_.get_token());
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
    return service::refusal(openai::kBadRequest, random_id(), error.diagnostic());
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
  const std::string text = input_.read(line);
  const Config fields(parse_json_object(text, "the line"), "");
  custom_id = fields.get<std::string>("custom_id");
  if (fields.get<std::string>("method", "POST") != "POST") fields.reject("method", "must be POST");
  const auto endpoint = openai::endpoint_at(fields.get<std::string>("url"));
  if (!endpoint)
    fields.reject("url", "must be /v1/chat/completions, /v1/responses or /v1/completions");
  if (!fields.has_section("body")) fields.reject("body", "must be an object");

  std::string body(JsonText(text)["body"].str());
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
