#include "batch/batch.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "checkpoint/json.h"
#include "openai/errors.h"
#include "openai/responses.h"

namespace stillframe::batch {

using service::LoadedMedia;
using service::Outcome;

namespace {

bool lacks_its_media(const Outcome& outcome) {
  try {
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    return false;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kUnavailable;
  } catch (const std::exception&) {
    return false;
  }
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
    const std::optional<Provenance> earlier = output_.provenance_of(line);
    if (!earlier) return;
    if (earlier->model.empty() ? is_model_newer : earlier->model != model) {
      return output_.reject(line);
    }
    const auto compare = [&](const LoadedMedia& media) {
      const Provenance now{model, media.digest.hex()};
      if (earlier->media.empty() ? has_newer(media.local_files) : earlier->media != now.media) {
        output_.reject(line);
      } else {
        output_.confirm(line, now);
      }
      return false;
    };
    std::optional<std::string> custom_id;
    const Outcome outcome = call(line, compare, custom_id);
    if (outcome.status == openai::kOk) return;
    if (!lacks_its_media(outcome)) return output_.reject(line);  // A fresh run would refuse it.
    output_.confirm(line, {model, earlier->media});
    const std::scoped_lock lock(telling_);
    on_unchecked(line, outcome);
  });
}

void Batch::answer(std::span<const InputLine> lines,
                   const std::function<void(const InputLine&, const Outcome&)>& on_result) {
  for_each(lines, [&](const InputLine& line) {
    Provenance provenance{options_.model.hex(), ""};
    const auto note_media = [&](const LoadedMedia& media) {
      provenance.media = media.digest.hex();
      return true;
    };
    std::optional<std::string> custom_id;
    const Outcome outcome = call(line, note_media, custom_id);
    if (outcome.status == service::Service::kCancelled) return;
    output_.add(line, custom_id, outcome, provenance);
    const std::scoped_lock lock(telling_);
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

Outcome Batch::call(const InputLine& line, const OnMedia& on_media,
                    std::optional<std::string>& custom_id) {
  try {
    while (true) {
      service::Call request = read_call(line, custom_id);
      request.on_media = on_media;
      Outcome outcome = service_.handle(std::move(request));
      if (outcome.status != openai::kTooManyRequests) return outcome;
      std::this_thread::sleep_for(std::chrono::seconds(2));  // Other lines' media fills the memory.
    }
  } catch (const Error& error) {
    return service::refusal(openai::kBadRequest, openai::random_id(), error.diagnostic());
  }
}

service::Call Batch::read_call(const InputLine& line, std::optional<std::string>& custom_id) {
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
  return {.endpoint = *endpoint,
          .id = openai::random_id(),
          .body = std::move(body),
          .lease = std::move(lease),
          .stop = stop_.get_token(),
          .seed_key = line.key,
          .find_sent_part = [this, &line](const openai::MediaPart& bare, std::string_view salt) {
            return uuids_.find(line, bare, salt);
          }};
}

bool Batch::has_newer(std::span<const std::filesystem::path> files) const {
  return std::ranges::any_of(files, [&](const auto& file) { return output_.is_newer(file); });
}

}  // namespace stillframe::batch
