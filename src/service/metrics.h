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

  /// `wait` is since the request arrived.
  void count_first_token(int prompt_tokens, Seconds wait);
  void count_next_token(Seconds gap);
  void count_answer(const Completion& completion, Seconds wait);
  void count_abort();

  /// In Prometheus' text format. `requests` are all those in progress.
  std::string scrape(const RunnerStats& stats, const MemoryPlan& memory, int requests);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace stillframe::service
