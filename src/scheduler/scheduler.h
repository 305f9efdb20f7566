#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/token_range.h"
#include "scheduler/page_pool.h"
#include "scheduler/state_pool.h"

namespace stillframe {

/// Also a request's rank: the lowest priority goes first, and then the earliest.
struct RequestId {
  int priority;
  std::int64_t arrival;

  auto operator<=>(const RequestId&) const = default;
};

struct SchedulerLimits {
  int pages;
  int page_size;                       ///< Rows to a page.
  int running;                         ///< Requests that may hold pages at once.
  std::optional<int> longest_chunk{};  ///< Rows of one request to a step.
  /// Given if the model is recurrent. A prefix can then be resumed only at a snapshot of the state,
  /// and this many are kept.
  std::optional<int> snapshots{};
};

/// All that the scheduler knows of a request.
struct RequestShape {
  int prompt_rows;
  int most_rows;  ///< With all that may be generated.
  int priority = 0;
  /// Of the prompt's full pages, each standing for all rows up to its end. Without them, nothing is
  /// shared with other requests.
  std::vector<Digest> page_keys{};
  /// Rows that see each other both ways, so that no chunk or cache hit may end among them.
  std::vector<TokenRange> indivisible{};
  /// Other requests may well share this many rows. A snapshot is taken at their last full page.
  int shared_rows = 0;
};

/// The rows of one request that a step computes.
struct Chunk {
  RequestId request;
  int first_row;
  int rows;
  std::span<const int> pages;  ///< All of the request's. Valid until the next plan, or its removal.
  bool yields_token;           ///< Whether it ends at the request's newest row.
  StateMove state{};           ///< If the model is recurrent.
};

struct SchedulerStats {
  int running = 0;
  int waiting = 0;
  int pages_held = 0;
  // Since the start:
  std::int64_t preemptions = 0;
  std::int64_t prefix_rows_sought = 0;
  std::int64_t prefix_rows_found = 0;
};

/// Decides what each step computes. It changes only its own books, so the same calls always give
/// the same plans.
///
/// Nothing can wait for ever: every request would fit alone, and one may take pages only from those
/// that rank after it, so the first always gets what it needs.
///
/// Prompts are prefilled in rank order, so that one with the same prefix finds the pages of the one
/// before. But a short prompt does not wait for a long one: they share the steps equally.
class Scheduler {
 public:
  explicit Scheduler(SchedulerLimits limits);

  /// Whether a request of this many rows could finish, were it alone.
  bool fits(int most_rows) const;
  RequestId add(RequestShape shape);

  /// Never empty while there is a request. The chunks come to `budget` rows at most, except that
  /// one may run on to the end of an indivisible span. Valid until the next plan.
  const std::vector<Chunk>& plan(int budget);
  /// Records that a chunk was computed.
  void commit(const Chunk& chunk);
  /// Adds the token that a chunk yielded as the next row, with the key of the page that it fills.
  void extend(RequestId id, const std::optional<Digest>& page_key = {});

  /// Ends a request, whether finished or not.
  void remove(RequestId id);

  SchedulerStats stats() const;

 private:
  struct Request : RequestShape {
    int known_rows;
    int computed_rows = 0;
    std::vector<int> pages{};
    StatePool::Claim state{};
    bool has_started = false;
    int reserved_rows = 0;  ///< Of the step being planned. Earlier requests leave these to it.

    bool is_running() const { return !pages.empty(); }
    bool is_generating() const { return is_running() && known_rows == computed_rows + 1; }
    /// The span that a cut before `row` would divide.
    const TokenRange* span_around(int row) const;
  };
  using Place = std::map<RequestId, Request>::iterator;

  /// Reserves up to half of `budget` for the shortest prompts behind a long one of their priority.
  /// Returns the number of rows reserved.
  int reserve_for_short_prompts(int budget);
  /// The rows that a request has yet to compute, after those in the prefix cache.
  int rows_left(const Request& request) const;
  /// How many of a running request's next rows to compute, given room for `room`.
  int chunk_rows(const Request& request, int room, bool may_overrun) const;
  /// The row before which the request leaves a snapshot, or 0.
  int snapshot_row(const Request& request) const;
  int missing_pages(const Request& request) const;

  /// Gives a waiting request pages for all of its known rows, if they can be had.
  bool start(Place place);
  void share_prefix(Request& request);
  /// Whether the request can go on from the pages that it holds. If so, it has what else that
  /// takes.
  bool try_to_resume(Request& request);
  /// Whether preempting all that rank after `place` would leave a seat and `pages` pages.
  bool could_make_room(Place place, int pages) const;
  /// Gives a running request a page for its newest row, or else preempts it.
  bool grow(Place place);
  /// Preempts the last running request, if that ranks after `place`.
  bool preempt_after(Place place);
  void preempt(Request& request);
  void release_memory(Request& request);

  SchedulerLimits limits_;
  PagePool pool_;
  std::optional<StatePool> states_;
  std::map<RequestId, Request> requests_;
  std::vector<Chunk> chunks_;
  std::int64_t arrivals_ = 0;
  SchedulerStats stats_;
};

}  // namespace stillframe
