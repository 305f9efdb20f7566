// Random requests under tiny budgets, with a stand-in for the decoder that writes to each slot a
// hash of all rows up to it, and reads them all back. A page that was lost, shared or reused
// wrongly shows. In half of the runs it is recurrent too, and a slot of state holds that hash.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "scheduler/scheduler.h"

namespace stillframe {
namespace {

struct Tally {
  int finished = 0;
  int refused = 0;
  int cancelled = 0;
  int overruns = 0;
  int snapshots_read = 0;
  std::int64_t preemptions = 0;
  std::int64_t rows_found = 0;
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
    const SchedulerStats stats = scheduler_.stats();
    EXPECT_EQ(stats.pages_held, 0);
    EXPECT_EQ(stats.running + stats.waiting, 0);
    tally_.preemptions += stats.preemptions;
    tally_.rows_found += stats.prefix_rows_found;
  }

 private:
  struct Request {
    RequestShape shape;
    std::vector<std::uint64_t> rows;  ///< Each a hash of itself and all before it.
    int furthest = 0;                 ///< The most rows that it has ever had computed.
  };

  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  /// Returns the key of the page that it fills.
  std::optional<Digest> add_row(Request& request, int token) const {
    const std::uint64_t before = request.rows.empty() ? 1 : request.rows.back();
    request.rows.push_back((before ^ before >> 29) * 0x9E3779B97F4A7C15 + token);
    if (request.rows.size() % limits_.page_size != 0) return std::nullopt;
    Digest key;
    std::memcpy(key.bytes.data(), &request.rows.back(), sizeof before);
    return key;
  }

  void arrive() {
    const int prompt_rows = pick(1, limits_.pages * limits_.page_size);
    Request request{{prompt_rows, prompt_rows + pick(0, 12), pick(-1, 1)}, {}};
    if (!scheduler_.fits(request.shape.most_rows)) {
      ++tally_.refused;
      return;
    }
    // Prompts begin with one of a few openings, and so share prefixes.
    const int opening = pick(0, 2);
    const int shared_rows = pick(0, prompt_rows);
    request.shape.shared_rows = pick(0, shared_rows);
    for (int row = 0; row < prompt_rows; ++row) {
      const auto key = add_row(request, row < shared_rows ? opening : pick(3, 1000));
      if (key) request.shape.page_keys.push_back(*key);
    }
    for (int first = pick(0, 20), end = 0; (end = first + pick(2, 14)) <= prompt_rows;
         first = end + pick(0, 20)) {
      request.shape.indivisible.push_back({first, end});
    }
    live_.emplace(scheduler_.add(request.shape), request);
  }

  void end(RequestId id, int& count) {
    scheduler_.remove(id);
    live_.erase(id);
    ++count;
  }

  void step() {
    const int budget = pick(1, 12);
    const std::vector<Chunk> chunks = scheduler_.plan(budget);
    ASSERT_FALSE(chunks.empty());
    ASSERT_LE(scheduler_.stats().running, limits_.running);
    check_budget(chunks, budget);

    std::set<int> written;
    for (const Chunk& chunk : chunks) write(chunk, written);
    if (limits_.snapshots) move_states(chunks);
    bool has_advanced = false;
    for (const Chunk& chunk : chunks) has_advanced |= commit(chunk);
    // Recomputing after a preemption is work too, but it must lead on to new rows.
    steps_without_advance_ = has_advanced ? 0 : steps_without_advance_ + 1;
    ASSERT_LT(steps_without_advance_, 12 * limits_.pages * limits_.page_size);
  }

  void check_budget(std::span<const Chunk> chunks, int budget) {
    int rows = 0;
    int longest_span = 0;
    for (const Chunk& chunk : chunks) {
      EXPECT_GT(chunk.rows, 0);
      rows += chunk.rows;
      for (const auto [first, end] : live_.at(chunk.request).shape.indivisible) {
        for (const int cut : {chunk.first_row, chunk.first_row + chunk.rows}) {
          EXPECT_FALSE(first < cut && cut < end);
        }
        if (first == chunk.first_row && end - first == chunk.rows) {
          longest_span = std::max(longest_span, chunk.rows);
        }
      }
    }
    EXPECT_LE(rows - std::max(longest_span - 1, 0), budget);
    tally_.overruns += rows > budget ? 1 : 0;
  }

  int slot_of(const Chunk& chunk, int row) const {
    return chunk.pages[row / limits_.page_size] * limits_.page_size + row % limits_.page_size;
  }

  void write(const Chunk& chunk, std::set<int>& written) {
    for (int row = chunk.first_row; row < chunk.first_row + chunk.rows; ++row) {
      EXPECT_TRUE(written.insert(slot_of(chunk, row)).second);
      slots_.at(slot_of(chunk, row)) = live_.at(chunk.request).rows.at(row);
    }
  }

  void move_states(std::span<const Chunk> chunks) {
    for (const Chunk& chunk : chunks) {
      const auto [from, to] = chunk.state;
      for (const Chunk& other : chunks) {
        EXPECT_TRUE(&other == &chunk || (other.state.from != to && other.state.to != to));
      }
      const std::vector<std::uint64_t>& rows = live_.at(chunk.request).rows;
      ASSERT_EQ(from == StateMove::kBlank, chunk.first_row == 0);
      if (from != StateMove::kBlank) {
        EXPECT_EQ(states_.at(from), rows[chunk.first_row - 1]);
        tally_.snapshots_read += from < *limits_.snapshots ? 1 : 0;
      }
      states_.at(to) = rows[chunk.first_row + chunk.rows - 1];
    }
  }

  /// Returns whether the request got further than ever.
  bool commit(const Chunk& chunk) {
    Request& request = live_.at(chunk.request);
    const int end_row = chunk.first_row + chunk.rows;
    for (int row = 0; row < end_row; ++row)
      EXPECT_EQ(slots_[slot_of(chunk, row)], request.rows[row]);
    EXPECT_EQ(chunk.yields_token, end_row == std::ssize(request.rows));
    scheduler_.commit(chunk);
    const bool has_advanced = end_row > request.furthest;
    request.furthest = std::max(request.furthest, end_row);
    if (end_row == request.shape.most_rows) {
      end(chunk.request, tally_.finished);
    } else if (chunk.yields_token) {
      scheduler_.extend(chunk.request, add_row(request, pick(0, 1)));
    }
    return has_advanced;
  }

  std::mt19937 random_;
  Tally& tally_;
  const SchedulerLimits limits_{
      .pages = pick(1, 12),
      .page_size = pick(1, 6),
      .running = pick(1, 6),
      .longest_chunk = pick(0, 1) ? std::optional(pick(1, 8)) : std::nullopt,
      .snapshots = pick(0, 1) ? std::optional(pick(0, 3)) : std::nullopt};
  Scheduler scheduler_{limits_};
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(limits_.pages * limits_.page_size);
  std::vector<std::uint64_t> states_ =
      std::vector<std::uint64_t>(limits_.running + limits_.snapshots.value_or(0));
  std::map<RequestId, Request> live_;
  int steps_without_advance_ = 0;
};

TEST(Simulation, EveryRequestEndsAndAllPagesReturn) {
  constexpr int kRuns = 200;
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
           tally.rows_found, tally.snapshots_read}) {
    EXPECT_GT(count, 5000);
  }
}

}  // namespace
}  // namespace stillframe
