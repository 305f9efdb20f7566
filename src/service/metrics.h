#pragma once

#include <memory>
#include <string>

#include "engine/runner.h"

namespace stillframe::service {

/// vLLM's Prometheus metrics, by its names, and a few of our own. Any thread may use it.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  Metrics(const std::string& model_name, int kv_pages, bool caches_prefixes);
  ~Metrics();

  /// Here and in `count_answer`, `wait` is the time since the request arrived.
  void count_first_token(int prompt_tokens, Seconds wait);
  void count_next_token(Seconds gap);
  void count_answer(const Completion& completion, Seconds wait);
  void count_abort();

  /// Returns the metrics in Prometheus' text format. `requests` counts all that are in progress.
  std::string scrape(const RunnerStats& stats, const MemoryPlan& memory, int requests);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace stillframe::service
