// Random requests under tiny budgets, with a stand-in for the decoder that writes to each slot a
// hash of all tokens up to it, and reads them all back. A page that was lost, shared or reused
// wrongly shows. In half of the runs it is recurrent too, and a slot of state holds that hash.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "scheduler/continuous_batcher.h"

namespace stillframe {
namespace {

struct Tally {
  int finished = 0;
  int refused = 0;
  int cancelled = 0;
  int overruns = 0;
  int snapshots_read = 0;
  int windows_resumed = 0;
  int drafts_accepted = 0;
  std::int64_t preemptions = 0;
  std::int64_t tokens_found = 0;
};

class Simulation {
 public:
  Simulation(unsigned seed, Tally& tally) : random_(seed), tally_(tally) {}

  void run(int requests) {
    while ((requests > 0 || !live_.empty()) && !testing::Test::HasFailure()) {
      for (; requests > 0 && live_.size() < 12 && (live_.empty() || pick(0, 3) == 0); --requests)
        arrive();
      if (!live_.empty() && pick(0, 40) == 0) {
        end(std::next(live_.begin(), pick(0, static_cast<int>(live_.size()) - 1))->first,
            tally_.cancelled);
      }
      if (!live_.empty()) step();
    }
    const SchedulerStats stats = batcher_.stats();
    EXPECT_EQ(stats.pages_held, 0);
    EXPECT_EQ(stats.running + stats.waiting, 0);
    tally_.preemptions += stats.preemptions;
    tally_.tokens_found += stats.prefix_tokens_found;
  }

 private:
  struct Request {
    RequestShape shape;
    std::vector<std::uint64_t> tokens;  ///< Each a hash of itself and all before it.
    int ready = 0;     ///< If it is streamed: the tokens whose embeddings have arrived.
    int furthest = 0;  ///< The most tokens that it has ever had computed.
    std::vector<int> draft{};

    /// What a step writes for a token, which may be of the draft.
    std::uint64_t hash_at(int token) const {
      const int drafted = token - static_cast<int>(tokens.size());
      return drafted < 0 ? tokens[token] : hash_after(hash_at(token - 1), draft.at(drafted));
    }
  };

  static std::uint64_t hash_after(std::uint64_t before, int token) {
    return (before ^ before >> 29) * 0x9E3779B97F4A7C15 + token;
  }
  static int end_of_draft(const Chunk& chunk) {
    return chunk.first_token + chunk.tokens + chunk.draft_tokens;
  }

  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  /// Returns the key of the page that it fills.
  std::optional<Digest> add_token(Request& request, int token) const {
    const std::uint64_t before = request.tokens.empty() ? 1 : request.tokens.back();
    request.tokens.push_back(hash_after(before, token));
    if (request.tokens.size() % limits_.page_size != 0) return std::nullopt;
    Digest key;
    std::memcpy(key.bytes.data(), &request.tokens.back(), sizeof before);
    return key;
  }

  void arrive() {
    const int prompt_tokens = pick(1, limits_.pages * limits_.page_size);
    Request request{{prompt_tokens, prompt_tokens + pick(0, 12), pick(-1, 1)}, {}};
    if (!batcher_.fits(request.shape.max_length)) {
      ++tally_.refused;
      return;
    }
    // Prompts begin with one of a few openings, and so share prefixes.
    const int opening = pick(0, 2);
    const int shared_tokens = pick(0, prompt_tokens);
    request.shape.shared_tokens = pick(0, shared_tokens);
    for (int token = 0; token < prompt_tokens; ++token) {
      const auto key = add_token(request, token < shared_tokens ? opening : pick(3, 1000));
      if (key) request.shape.page_keys.push_back(*key);
    }
    for (int first = pick(0, 20), end = 0; (end = first + pick(2, 14)) <= prompt_tokens;
         first = end + pick(0, 20)) {
      request.shape.bidirectional.push_back({first, end});
    }
    request.shape.is_streamed = pick(0, 4) == 0;
    live_.emplace(batcher_.add(request.shape), request);
  }

  void end(RequestId id, int& count) {
    batcher_.remove(id);
    live_.erase(id);
    ++count;
  }

  /// As in the engine, embeddings arrive only once a request has its pages. Returns whether any
  /// request is still waiting for some.
  bool feed_streams() {
    bool is_starved = false;
    for (auto& [id, request] : live_) {
      if (!request.shape.is_streamed) continue;
      const std::optional<int> computed = batcher_.computed_tokens(id);
      EXPECT_GE(computed.value_or(0), request.furthest) << "a streamed request was preempted";
      if (computed) request.ready = std::max(request.ready, *computed) + pick(0, 8);
      batcher_.set_ready(id, request.ready);
      is_starved = is_starved || request.ready < request.shape.prompt_tokens;
    }
    return is_starved;
  }

  void step() {
    const int budget = pick(1, 12);
    const bool is_starved = feed_streams();
    for (auto& [id, request] : live_) {
      request.draft.resize(pick(0, 7));
      for (int& token : request.draft) token = pick(0, 1);
      batcher_.set_draft(id, static_cast<int>(request.draft.size()));
    }
    const std::vector<Chunk> chunks = batcher_.plan(budget);
    ASSERT_TRUE(!chunks.empty() || is_starved);
    ASSERT_LE(batcher_.stats().running, limits_.running);
    check_budget(chunks, budget);

    std::set<int> written;
    for (const Chunk& chunk : chunks) write(chunk, written);
    if (limits_.snapshots) move_states(chunks);
    if (limits_.windows) slide_windows(chunks);
    bool has_advanced = false;
    for (const Chunk& chunk : chunks) has_advanced |= commit(chunk);
    // Recomputing after a preemption is work too, but it must lead on to new tokens.
    steps_without_advance_ = has_advanced ? 0 : steps_without_advance_ + 1;
    ASSERT_LT(steps_without_advance_, 12 * limits_.pages * limits_.page_size);
  }

  void check_budget(std::span<const Chunk> chunks, int budget) {
    int tokens = 0;
    int longest_span = 0;
    for (const Chunk& chunk : chunks) {
      EXPECT_GT(chunk.tokens, 0);
      tokens += chunk.tokens + chunk.draft_tokens;
      for (const auto [first, end] : live_.at(chunk.request).shape.bidirectional) {
        for (const int cut : {chunk.first_token, chunk.first_token + chunk.tokens}) {
          EXPECT_FALSE(first < cut && cut < end);
        }
        if (first == chunk.first_token && end - first == chunk.tokens) {
          longest_span = std::max(longest_span, chunk.tokens);
        }
      }
    }
    EXPECT_LE(tokens - std::max(longest_span - 1, 0), budget);
    tally_.overruns += tokens > budget ? 1 : 0;
  }

  int slot_of(const Chunk& chunk, int token) const {
    return chunk.pages[token / limits_.page_size] * limits_.page_size + token % limits_.page_size;
  }

  void write(const Chunk& chunk, std::set<int>& written) {
    for (int token = chunk.first_token; token < end_of_draft(chunk); ++token) {
      EXPECT_TRUE(written.insert(slot_of(chunk, token)).second);
      slots_.at(slot_of(chunk, token)) = live_.at(chunk.request).hash_at(token);
    }
  }

  void move_states(std::span<const Chunk> chunks) {
    for (const Chunk& chunk : chunks) {
      const auto [from, to] = chunk.state;
      for (const Chunk& other : chunks) {
        EXPECT_TRUE(&other == &chunk || (other.state.from != to && other.state.to != to));
      }
      const std::vector<std::uint64_t>& tokens = live_.at(chunk.request).tokens;
      ASSERT_EQ(from == StateMove::kBlank, chunk.first_token == 0);
      if (from != StateMove::kBlank) {
        EXPECT_EQ(states_.at(from), tokens[chunk.first_token - 1]);
        tally_.snapshots_read += from < *limits_.snapshots ? 1 : 0;
      }
      states_.at(to) = tokens[chunk.first_token + chunk.tokens - 1];
    }
  }

  void slide_windows(std::span<const Chunk> chunks) {
    const auto slot = [&](const Chunk& chunk, int token) -> std::uint64_t& {
      const auto [page, place] = std::div(token, limits_.page_size);
      return window_slots_[{chunk.window_pages[page], place}];
    };
    for (const Chunk& chunk : chunks) {
      for (int token = chunk.first_token; token < end_of_draft(chunk); ++token) {
        slot(chunk, token) = live_.at(chunk.request).hash_at(token);
      }
    }
    for (const Chunk& chunk : chunks) {
      const Request& request = live_.at(chunk.request);
      const int first = std::max(chunk.first_token - limits_.windows->window + 1, 0);
      for (int token = first; token < end_of_draft(chunk); ++token) {
        EXPECT_EQ(slot(chunk, token), request.hash_at(token));
      }
      tally_.windows_resumed += request.furthest == 0 && chunk.first_token > 0 ? 1 : 0;
    }
  }

  BatcherLimits pick_limits() {
    BatcherLimits limits{.pages = pick(1, 12),
                         .page_size = pick(1, 6),
                         .running = pick(1, 6),
                         .longest_chunk = pick(0, 1) ? std::optional(pick(1, 8)) : std::nullopt};
    if (const int kind = pick(0, 2); kind == 1) {
      limits.snapshots = pick(0, 3);
    } else if (kind == 2) {
      constexpr int kLongestStep = 12 + 14;  // A budget, and a span that overruns it.
      const int window = pick(1, 9);
      const int each = WindowPool::pages_for_a_request(window, limits.page_size);
      limits.windows = {window, limits.running * each + kLongestStep / limits.page_size};
    }
    if (!limits.snapshots) limits.speculative_tokens = pick(0, 8);
    return limits;
  }

  /// Returns whether the request got further than ever.
  bool commit(const Chunk& chunk) {
    Request& request = live_.at(chunk.request);
    const int end_token = chunk.first_token + chunk.tokens;
    for (int token = 0; token < end_token; ++token)
      EXPECT_EQ(slots_[slot_of(chunk, token)], request.tokens[token]);
    EXPECT_EQ(chunk.yields_token, end_token == std::ssize(request.tokens));
    if (request.shape.is_streamed) {
      EXPECT_LE(std::min(end_token, request.shape.prompt_tokens), request.ready);
    }
    batcher_.commit(chunk);
    const bool has_advanced = end_token > request.furthest;
    request.furthest = std::max(request.furthest, end_token);
    if (end_token == request.shape.max_length) {
      end(chunk.request, tally_.finished);
    } else if (chunk.yields_token) {
      generate(chunk, request);
    }
    return has_advanced;
  }

  void generate(const Chunk& chunk, Request& request) {
    for (int i = 0;; ++i) {
      const int token = pick(0, 1);
      batcher_.extend(chunk.request, add_token(request, token));
      if (i == chunk.draft_tokens || token != request.draft[i]) return;
      batcher_.accept_draft_token(chunk.request);
      ++tally_.drafts_accepted;
      if (std::ssize(request.tokens) == request.shape.max_length) {
        return end(chunk.request, tally_.finished);
      }
    }
  }

  std::mt19937 random_;
  Tally& tally_;
  const BatcherLimits limits_ = pick_limits();
  ContinuousBatcher batcher_{limits_};
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(limits_.pages * limits_.page_size);
  std::vector<std::uint64_t> states_ =
      std::vector<std::uint64_t>(limits_.running + limits_.snapshots.value_or(0));
  std::map<std::pair<int, int>, std::uint64_t> window_slots_;
  std::map<RequestId, Request> live_;
  int steps_without_advance_ = 0;
};

TEST(Simulation, EveryRequestEndsAndAllPagesReturn) {
  constexpr int kRuns = 400;
  constexpr int kRequestsPerRun = 500;
  Tally tally;
  for (unsigned seed = 0; seed < kRuns && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Simulation(seed, tally).run(kRequestsPerRun);
  }
  EXPECT_EQ(tally.finished + tally.refused + tally.cancelled, kRuns * kRequestsPerRun);
  // Each of the hard cases came up often.
  for (const std::int64_t count : std::initializer_list<std::int64_t>{
           tally.finished, tally.refused, tally.cancelled, tally.overruns, tally.preemptions,
           tally.tokens_found, tally.snapshots_read, tally.windows_resumed,
           tally.drafts_accepted}) {
    EXPECT_GT(count, 5000);
  }
}

}  // namespace
}  // namespace stillframe
