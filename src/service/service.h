#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "engine/runner.h"
#include "net/address_rules.h"
#include "openai/requests.h"
#include "options/settings.h"
#include "service/metrics.h"

namespace stillframe::service {

using options::ServiceOptions;

/// A loaded model with what its requests share: their defaults, the memory for their bodies, and
/// the metrics. The server, batches and Python take each request through it with a `Call`. Any
/// number of threads may use it at once.
class Service {
 public:
  Service(std::shared_ptr<const Model> model, const EngineOptions& engine, MemoryPlan memory,
          ServiceOptions options);

  const ServiceOptions& options() const { return options_; }
  const openai::Defaults& defaults() const { return defaults_; }
  const net::AddressRules& addresses() const { return addresses_; }
  const Runner& runner() const { return runner_; }
  const Model& model() const { return *runner_.model(); }
  Metrics& metrics() { return metrics_; }
  /// The memory for the bodies, downloads and large answers of all requests.
  MemoryBudget& uploads() { return uploads_; }

  /// A request's seed, derived from the service's seed and `key`. Nothing if the service has none.
  std::optional<std::uint64_t> seed_for(std::string_view key) const;
  /// The same, keyed by the order of arrival.
  std::optional<std::uint64_t> next_seed() { return seed_for(std::to_string(seeds_drawn_++)); }

  std::string metrics_text() { return metrics_.scrape(runner_.stats(), runner_.memory(), calls_); }

 private:
  friend class Call;

  ServiceOptions options_;
  net::AddressRules addresses_;
  openai::Defaults defaults_;
  Runner runner_;
  MemoryBudget uploads_;
  MemoryBudget scratch_;  // For work that needs memory only briefly, such as parsing.
  Metrics metrics_;
  std::atomic<int> calls_ = 0;
  std::atomic<std::int64_t> seeds_drawn_ = 0;
};

}  // namespace stillframe::service
