#include "batch/batch.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "checkpoint/json.h"
#include "openai/errors.h"
#include "openai/responses.h"

namespace stillframe::batch {
namespace {

class Run {
 public:
  Run(service::Service& service, const InputFile& input, OutputFile& output,
      const LineCallback& on_line)
      : service_(service), input_(input), output_(output), on_line_(on_line) {}

  void operator()(std::span<const InputLine> lines, int at_once) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads(std::min<std::size_t>(at_once, lines.size()));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        try {
          for (std::size_t i = 0; !stop_.stop_requested() && (i = next++) < lines.size();)
            finish(lines[i]);
        } catch (...) {
          if (stop_.request_stop()) failure_ = std::current_exception();
        }
      });
    }
    threads.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void finish(const InputLine& line) {
    std::optional<std::string> custom_id;
    service::Outcome outcome = answer(line, custom_id);
    while (outcome.status == openai::kTooManyRequests) {  // Other lines' downloads fill the memory.
      std::this_thread::sleep_for(std::chrono::seconds(2));
      outcome = answer(line, custom_id);
    }
    if (outcome.status == service::Service::kCancelled) return;
    output_.add(line, custom_id, outcome);
    const std::scoped_lock lock(telling_);
    on_line_(line, outcome);
  }

  service::Outcome answer(const InputLine& line, std::optional<std::string>& custom_id) {
    try {
      return service_.handle(read_call(line, custom_id));
    } catch (const Error& error) {
      return service::refusal(openai::kBadRequest, openai::random_id(), error.what());
    }
  }

  service::Call read_call(const InputLine& line, std::optional<std::string>& custom_id) {
    const std::int64_t most = service_.runner().memory().largest_body();
    if (line.length > most)
      fail("the line is larger than {} (--max-request-size, within --max-memory)",
           format_bytes(most));
    MemoryBudget::Lease lease =
        service_.uploads().take(MemoryPlan::kParsingFactor * line.length, stop_.get_token());
    const Config fields(parse_json_object(input_.read(line), "the line"), "");
    custom_id = fields.get<std::string>("custom_id");
    if (fields.get<std::string>("method", "POST") != "POST")
      fields.reject("method", "must be POST");
    const auto endpoint = openai::endpoint_at(fields.get<std::string>("url"));
    if (!endpoint) fields.reject("url", "must be /v1/chat/completions or /v1/completions");
    if (!fields.has_section("body")) fields.reject("body", "must be an object");

    std::string body = fields.raw("body")->dump();
    lease.shrink_to(line.length);
    return {*endpoint, openai::random_id(), std::move(body), std::move(lease), stop_.get_token()};
  }

  service::Service& service_;
  const InputFile& input_;
  OutputFile& output_;
  const LineCallback& on_line_;
  std::mutex telling_;
  std::stop_source stop_;
  std::exception_ptr failure_;
};

}  // namespace

void run(service::Service& service, const InputFile& input, std::span<const InputLine> lines,
         OutputFile& output, int at_once, const LineCallback& on_line) {
  Run(service, input, output, on_line)(lines, at_once);
}

}  // namespace stillframe::batch
