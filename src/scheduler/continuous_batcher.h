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
#include "scheduler/window_pool.h"

namespace stillframe {

/// Also a request's rank: the lowest priority value goes first, and then the earliest arrival.
struct RequestId {
  int priority;
  std::int64_t arrival;

  auto operator<=>(const RequestId&) const = default;
};

struct BatcherLimits {
  int pages;                           ///< In the KV cache.
  int page_size;                       ///< Tokens to a page.
  int running;                         ///< Requests that may hold pages at once: max_num_seqs.
  std::optional<int> longest_chunk{};  ///< The most tokens of one request in a step.
  /// How many snapshots of recurrent state are cached. Given only if the model is recurrent, in
  /// which case a cached prefix can be resumed only where a snapshot was taken.
  std::optional<int> snapshots{};
  std::optional<WindowLimits> windows{};  ///< If some layers have a sliding window.
  /// A step of fewer tokens is filled up to this many with drafts. Not for a recurrent model.
  int speculative_tokens = 0;
};

/// All that the batcher knows of a request.
struct RequestShape {
  int prompt_tokens;
  int max_length;  ///< The prompt and all that may be generated.
  int priority = 0;
  /// The prefix cache's key for each full page of the prompt, which covers all tokens up to that
  /// page's end. Without keys, nothing is shared with other requests.
  std::vector<Digest> page_keys{};
  /// Spans with bidirectional attention. No chunk or cache hit may end inside one.
  std::vector<TokenRange> bidirectional{};
  /// The length of the prefix that other requests are likely to share. A recurrent model's snapshot
  /// is taken at its last full page.
  int shared_tokens = 0;
  /// Whether its embeddings arrive while it is prefilled (see `set_ready`) and are freed after use.
  /// It could not be computed again, so it is never preempted.
  bool is_streamed = false;
};

/// The tokens of one request that a step computes.
struct Chunk {
  RequestId request;
  int first_token;
  int tokens;
  std::span<const int> pages;  ///< The request's page table. Valid until the next plan or `remove`.
  bool yields_token;           ///< Whether it ends at the newest token, so that one is sampled.
  StateMove state{};           ///< If the model is recurrent.
  std::span<const int> window_pages{};  ///< Its page table in layers with a sliding window.
  /// Guesses at the tokens that follow, which the step computes too. They have room in the pages.
  int draft_tokens = 0;
};

struct SchedulerStats {
  int running = 0;
  int waiting = 0;
  int pages_held = 0;
  // Totals since the start:
  std::int64_t preemptions = 0;
  std::int64_t prefix_tokens_sought = 0;
  std::int64_t prefix_tokens_found = 0;
  std::int64_t draft_tokens = 0;
  std::int64_t draft_tokens_accepted = 0;
};

/// The decoder's half of the scheduler: continuous batching with chunked prefill, prefix caching
/// and preemption, over a paged KV cache. It sees only token counts and page numbers, so the same
/// calls always give the same plans.
///
/// No request waits for ever. Each would fit in the cache alone, and may preempt those that rank
/// after it, so the first always advances. Streamed requests are the exception: they may preempt
/// any other, and start only if all of them together could finish.
///
/// Prompts are prefilled in rank order, so that each finds the pages of an earlier one with the
/// same prefix. But a short prompt does not wait for a long one: they share the steps equally.
class ContinuousBatcher {
 public:
  explicit ContinuousBatcher(BatcherLimits limits);

  /// Whether a request of this length could finish, were it alone.
  bool fits(int max_length) const;
  RequestId add(RequestShape shape);
  /// Says that the embeddings of a streamed request's first `tokens` tokens have arrived. A chunk
  /// is planned only once all of its own have, since short chunks would waste the decoder's time.
  void set_ready(RequestId id, int tokens);
  /// A request that is held keeps its pages, but gets no chunk that would yield a token.
  void set_held(RequestId id, bool is_held);
  /// Offers the next plan a draft of this many tokens, to follow the request's newest.
  void set_draft(RequestId id, int tokens);

  /// The next step's chunks, valid until the next plan. They hold at most `budget` tokens, except
  /// that one may run on to the end of a bidirectional span. The plan is empty only if there is no
  /// request, or if one is held or is waiting for embeddings.
  const std::vector<Chunk>& plan(int budget);
  /// Records that a chunk was computed, but not its draft.
  void commit(const Chunk& chunk);
  /// Records that the token that `extend` has just appended was computed as part of a draft.
  void accept_draft_token(RequestId id);
  /// Appends the token that was sampled after a chunk, with the key of the page that it fills.
  void extend(RequestId id, const std::optional<Digest>& page_key = {});

  /// Ends a request, whether finished or not.
  void remove(RequestId id);
  /// Takes pages that nobody will ask for again out of the prefix cache, so that they evict no
  /// others.
  void forget(std::span<const Digest> page_keys);

  /// How many of its tokens are in the KV cache, or nothing while it waits for pages.
  std::optional<int> computed_tokens(RequestId id) const;
  SchedulerStats stats() const;

 private:
  struct Request : RequestShape {
    int known_tokens;  ///< The prompt, and what has been generated so far.
    int ready_tokens;  ///< No chunk may end past this.
    int computed_tokens = 0;
    int draft_tokens = 0;
    std::vector<int> pages{};
    StatePool::Claim state{};
    WindowPool::Claim window{};
    bool has_started = false;
    int reserved_tokens = 0;  ///< Its share of the step being planned, if it is a short prompt.

    bool is_running() const { return !pages.empty(); }
    bool is_preemptible() const { return is_running() && !is_streamed; }
    bool is_generating() const { return is_running() && known_tokens == computed_tokens + 1; }
    /// The bidirectional span that a cut before `token` would divide, if any.
    const TokenRange* span_around(int token) const;
  };
  using Place = std::map<RequestId, Request>::iterator;

  /// Reserves up to half of `budget` for the shortest prompts behind a long one of their priority.
  /// Returns the number of tokens reserved.
  int reserve_for_short_prompts(int budget);
  /// Adds drafts to the planned chunks until the step has this many tokens. It preempts nothing.
  void add_drafts(int step_tokens);
  /// How many of the request's leading pages the prefix cache holds.
  int cached_pages(const Request& request) const;
  /// The tokens that a request has yet to compute, after those in the prefix cache.
  int tokens_left(const Request& request) const;
  /// How many of a running request's next tokens to compute, in a step that has room for `room`.
  int chunk_tokens(const Request& request, int room, bool may_overrun) const;
  /// The token before which the request takes a snapshot of its recurrent state, or 0.
  int snapshot_token(const Request& request) const;
  int missing_pages(const Request& request) const;

  /// Whether a running stream, no less urgent, will soon cache this one's next page. Waiting for
  /// it saves encoding the same video twice.
  bool awaits_shared_prefix(const Request& request) const;
  /// Whether the running streamed requests and this one could all reach their longest length.
  bool fits_among_streamed(const Request& request) const;
  /// Gives a waiting request pages for all of its known tokens, if they can be had.
  bool start(Place place);
  void share_prefix(Request& request);
  /// Whether prefill can resume after the request's cached pages: not inside a bidirectional span
  /// and only where a snapshot or a sliding window is cached, if the model needs one. It claims
  /// that.
  bool try_to_resume(Request& request);
  /// Whether preempting the requests that rank after `place` would let one more run, with `pages`.
  bool could_make_room(Place place, int pages) const;
  /// Gives a running request a page for its newest token, or else preempts it.
  bool grow(Place place);
  /// Gives each streamed request a page for its newest token, at the cost of any other request.
  void grow_streamed();
  /// Preempts the lowest-ranked request from `first` on. Returns whether there was one.
  bool preempt_last(Place first);
  void preempt(Request& request);
  void release_memory(Request& request);

  BatcherLimits limits_;
  PagePool pool_;
  std::optional<StatePool> states_;
  std::optional<WindowPool> windows_;
  std::map<RequestId, Request> requests_;
  std::vector<Chunk> chunks_;
  std::int64_t arrivals_ = 0;
  SchedulerStats stats_;
};

}  // namespace stillframe
