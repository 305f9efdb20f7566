#include "service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>

namespace stillframe::service {
namespace {

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;

/// Histogram bounds at 1, 2 and 5 times each power of ten from `first_power` to `last_power`.
Histogram::BucketBoundaries buckets(int first_power, int last_power) {
  Histogram::BucketBoundaries bounds;
  for (int power = first_power; power <= last_power; ++power) {
    for (const int digit : {1, 2, 5})
      bounds.push_back(std::stod(fmt::format("{}e{}", digit, power)));
  }
  return bounds;
}

/// Makes series that all have the model's labels.
struct Factory {
  prometheus::Labels labels;
  prometheus::Registry registry{};

  Counter& counter(const char* name, const char* help, prometheus::Labels more = {}) {
    more.insert(labels.begin(), labels.end());
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add(more);
  }
  Gauge& gauge(const char* name, const char* help, prometheus::Labels more = {}) {
    more.insert(labels.begin(), labels.end());
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add(more);
  }
  Histogram& histogram(const char* name, const char* help,
                       const Histogram::BucketBoundaries& bounds) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add(labels,
                                                                                     bounds);
  }
  Histogram& seconds(const char* name, const char* help) {
    return histogram(name, help, buckets(-3, 3));
  }
  Histogram& tokens(const char* name, const char* help) {
    return histogram(name, help, buckets(0, 5));
  }
  Counter& finished(const char* reason) {
    return counter("vllm:request_success_total", "Answers that ended.",
                   {{"finished_reason", reason}});
  }
};

}  // namespace

struct Metrics::Series : Factory {
  Counter& prompt_tokens = counter("vllm:prompt_tokens_total", "Prompt tokens, after pruning.");
  Counter& generation_tokens = counter("vllm:generation_tokens_total", "Tokens generated.");
  Counter& stopped = finished("stop");
  Counter& cut_short = finished("length");
  Counter& aborted = finished("abort");
  Histogram& first_token = seconds("vllm:time_to_first_token_seconds", "From a request's arrival.");
  Histogram& between_tokens = seconds("vllm:inter_token_latency_seconds", "Between two tokens.");
  Histogram& whole = seconds("vllm:e2e_request_latency_seconds", "From arrival to the last token.");
  Histogram& queue = seconds("vllm:request_queue_time_seconds", "Waiting for other requests.");
  Histogram& prefill =
      seconds("vllm:request_prefill_time_seconds", "Encoder, pruning and prefill.");
  Histogram& decode = seconds("vllm:request_decode_time_seconds", "From first token to last.");
  Histogram& inference = seconds("vllm:request_inference_time_seconds", "Prefill and decode time.");
  Histogram& prompt_length = tokens("vllm:request_prompt_tokens", "Of each prompt.");
  Histogram& answer_length = tokens("vllm:request_generation_tokens", "Of each answer.");
  std::mutex scraping{};
};

Metrics::Metrics(const std::string& model_name, int kv_pages, bool caches_prefixes)
    : series_(new Series{{{{"model_name", model_name}, {"engine", "0"}}}}) {
  // Routers size their picture of the prefix cache by these labels, which are spelled as in vLLM.
  series_
      ->gauge("vllm:cache_config_info", "The KV cache's settings, in the labels.",
              {{"block_size", std::to_string(kPageSize)},
               {"num_gpu_blocks", std::to_string(kv_pages)},
               {"enable_prefix_caching", caches_prefixes ? "True" : "False"}})
      .Set(1);
}

Metrics::~Metrics() = default;

void Metrics::count_first_token(int prompt_tokens, Seconds wait) {
  series_->prompt_tokens.Increment(prompt_tokens);
  series_->generation_tokens.Increment();
  series_->first_token.Observe(wait.count());
}

void Metrics::count_next_token(Seconds gap) {
  series_->generation_tokens.Increment();
  series_->between_tokens.Observe(gap.count());
}

void Metrics::count_answer(const Completion& completion, Seconds wait) {
  const Timings& timings = completion.timings;
  const Seconds prefill = timings.encoder + timings.prune + timings.prefill;
  (completion.finish_reason == FinishReason::kLength ? series_->cut_short : series_->stopped)
      .Increment();
  series_->whole.Observe(wait.count());
  series_->queue.Observe(Seconds(timings.queue).count());
  series_->prefill.Observe(prefill.count());
  series_->decode.Observe(Seconds(timings.generation).count());
  series_->inference.Observe(Seconds(prefill + timings.generation).count());
  series_->prompt_length.Observe(completion.prompt_tokens);
  series_->answer_length.Observe(static_cast<double>(completion.tokens.size()));
}

void Metrics::count_abort() { series_->aborted.Increment(); }

std::string Metrics::scrape(const RunnerStats& stats, const MemoryPlan& memory, int requests) {
  const std::scoped_lock lock(series_->scraping);
  const auto gauge = [&](const char* name, double value, const char* help) {
    series_->gauge(name, help).Set(value);
  };
  const auto counter = [&](const char* name, double total, const char* help) {
    Counter& series = series_->counter(name, help);
    series.Increment(total - series.Value());
  };
  const SchedulerStats& scheduler = stats.worker.scheduler;
  const MediaStats& media = stats.media;
  gauge("vllm:num_requests_running", scheduler.running, "Answers that hold KV pages.");
  gauge("vllm:num_requests_waiting", std::max(scheduler.waiting, requests - scheduler.running),
        "Requests that are loading or encoding media, or waiting for pages.");
  gauge("vllm:kv_cache_usage_perc", 1.0 * scheduler.pages_held / memory.kv_pages,
        "The share of KV pages in use, from 0 to 1.");
  counter("vllm:num_preemptions_total", scheduler.preemptions, "Answers that gave up their pages.");
  counter("vllm:prefix_cache_queries_total", scheduler.prefix_tokens_sought, "Tokens looked up.");
  counter("vllm:prefix_cache_hits_total", scheduler.prefix_tokens_found, "Tokens found.");
  counter("vllm:spec_decode_num_draft_tokens_total", scheduler.draft_tokens, "Tokens guessed.");
  counter("vllm:spec_decode_num_accepted_tokens_total", scheduler.draft_tokens_accepted,
          "Those that proved right.");
  counter("vllm:mm_cache_queries_total", media.items_sought, "Images and videos looked up.");
  counter("vllm:mm_cache_hits_total", media.items_found, "Those that needed no encoding.");
  gauge("stillframe:media_memory_bytes", media.bytes_held, "Media memory that requests hold.");
  gauge("stillframe:encoder_cache_bytes", media.cache.bytes, "All of the encoder cache.");
  gauge("stillframe:encoder_cache_in_use_bytes", media.cache.bytes_in_use,
        "What requests hold of it.");
  gauge("stillframe:planned_memory_bytes", memory.total(), "The memory plan's total.");
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

}  // namespace stillframe::service
