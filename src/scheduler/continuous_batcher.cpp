#include "scheduler/continuous_batcher.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {

const TokenRange* ContinuousBatcher::Request::span_around(int token) const {
  const auto found = std::ranges::find_if(
      bidirectional, [&](TokenRange span) { return span.first < token && token < span.end; });
  return found == bidirectional.end() ? nullptr : &*found;
}

ContinuousBatcher::ContinuousBatcher(BatcherLimits limits) : limits_(limits), pool_(limits.pages) {
  if (limits.snapshots) states_.emplace(limits.running, *limits.snapshots);
  if (limits.windows) windows_.emplace(*limits.windows, limits.page_size);
  expect(!states_ || !windows_, "recurrent state or sliding windows, and not both");
  expect(!states_ || limits.speculative_tokens == 0, "no drafts for recurrent state");
}

bool ContinuousBatcher::fits(int max_length) const {
  return ceil_div(max_length, limits_.page_size) <= limits_.pages;
}

RequestId ContinuousBatcher::add(RequestShape shape) {
  expect(shape.prompt_tokens > 0 && shape.prompt_tokens <= shape.max_length,
         "a prompt within its length");
  expect(fits(shape.max_length), "a request that could finish alone");
  const RequestId id{shape.priority, arrivals_++};
  const int known_tokens = shape.prompt_tokens;
  const int ready_tokens = shape.is_streamed ? 0 : shape.max_length;
  requests_.emplace(id, Request{std::move(shape), known_tokens, ready_tokens});
  return id;
}

void ContinuousBatcher::set_ready(RequestId id, int tokens) {
  Request& request = requests_.at(id);
  request.ready_tokens = tokens < request.prompt_tokens ? tokens : request.max_length;
}

void ContinuousBatcher::set_held(RequestId id, bool is_held) {
  Request& request = requests_.at(id);
  request.ready_tokens = is_held ? request.known_tokens - 1 : request.max_length;
}

void ContinuousBatcher::set_draft(RequestId id, int tokens) {
  requests_.at(id).draft_tokens = tokens;
}

const std::vector<Chunk>& ContinuousBatcher::plan(int budget) {
  expect(budget > 0, "room for a token");
  const int speculative_tokens = std::min(limits_.speculative_tokens, budget);
  chunks_.clear();
  grow_streamed();          // First, because it may preempt a request that would have had a chunk.
  bool is_blocked = false;  // Once one request has to wait, only a short prompt may start past it.
  bool are_streams_blocked = false;
  bool has_prefill = false;
  bool has_overrun = false;
  // Prompts must leave one token of the budget for each request that is generating.
  auto kept_back = static_cast<int>(std::ranges::count_if(
      requests_, [](const auto& entry) { return entry.second.is_generating(); }));
  if (const int reserved = reserve_for_short_prompts(budget - kept_back); reserved > 0) {
    // The long prompt gets no more than the short ones, which wait for the whole step to end.
    budget = kept_back + 2 * reserved;
    kept_back += reserved;
  }
  for (auto place = requests_.begin(); place != requests_.end() && budget > 0; ++place) {
    Request& request = place->second;
    kept_back -= request.reserved_tokens;
    if (!request.is_running()) {
      if ((is_blocked && request.reserved_tokens == 0) || awaits_shared_prefix(request)) continue;
      // A stream that must wait for other streams holds up only streams. It can preempt the rest.
      are_streams_blocked =
          are_streams_blocked || (request.is_streamed && !fits_among_streamed(request));
      if (request.is_streamed && are_streams_blocked) continue;
    }
    int room = budget;
    if (request.is_generating()) {
      --kept_back;
    } else {
      room = std::max(budget - kept_back, chunks_.empty() ? 1 : 0);
    }
    const bool has_pages = request.is_running() ? grow(place) : room > 0 && start(place);
    is_blocked = is_blocked || !has_pages;
    const bool may_overrun = !has_overrun && (!has_prefill || request.reserved_tokens > 0);
    const int tokens = has_pages && room > 0 ? chunk_tokens(request, room, may_overrun) : 0;
    if (tokens == 0 || request.computed_tokens + tokens > request.ready_tokens) continue;

    has_prefill = has_prefill || !request.is_generating();
    has_overrun = has_overrun || tokens > room;
    budget -= std::min(tokens, room);
    chunks_.push_back({.request = place->first,
                       .first_token = request.computed_tokens,
                       .tokens = tokens,
                       .pages = request.pages,
                       .yields_token = request.computed_tokens + tokens == request.known_tokens});
    if (windows_) {
      chunks_.back().window_pages =
          windows_->plan(request.window, request.computed_tokens + tokens);
    }
    if (states_) {
      chunks_.back().state =
          states_->plan(request.state, request.computed_tokens == 0,
                        request.computed_tokens + tokens == snapshot_token(request));
    }
  }
  add_drafts(speculative_tokens);
  return chunks_;
}

void ContinuousBatcher::add_drafts(int step_tokens) {
  int room = step_tokens;
  for (const Chunk& chunk : chunks_) room -= chunk.tokens;
  for (Chunk& chunk : chunks_) {
    Request& request = requests_.at(chunk.request);
    int end =
        std::min(request.known_tokens + std::min(request.draft_tokens, room), request.max_length);
    if (!request.is_generating() || end <= request.known_tokens) continue;
    const auto slots = [&] { return static_cast<int>(request.pages.size()) * limits_.page_size; };
    while (slots() < end && pool_.available() > 0) request.pages.push_back(pool_.take());
    end = std::min(end, slots());
    chunk.draft_tokens = end - request.known_tokens;
    room -= chunk.draft_tokens;
    stats_.draft_tokens += chunk.draft_tokens;
    chunk.pages = request.pages;
    if (windows_) chunk.window_pages = windows_->plan(request.window, end);
  }
}

int ContinuousBatcher::reserve_for_short_prompts(int budget) {
  for (auto& [id, request] : requests_) request.reserved_tokens = 0;
  const auto first = std::ranges::find_if(requests_, [&](const auto& entry) {
    const Request& request = entry.second;
    const bool awaits_embeddings =
        request.is_running() &&
        request.ready_tokens < std::min(request.computed_tokens + budget, request.known_tokens);
    return !request.is_generating() && !awaits_embeddings;
  });
  if (first == requests_.end()) return 0;
  const int long_tokens = tokens_left(first->second);
  if (long_tokens <= budget) return 0;

  // Between prompts of about one length, sharing would only make the first finish later.
  std::multimap<int, Request*> by_tokens_left;
  for (auto& [id, request] : std::ranges::subrange(std::next(first), requests_.end())) {
    if (id.priority != first->first.priority || request.is_generating() || request.is_streamed)
      continue;
    if (const int tokens = tokens_left(request); tokens < long_tokens / 2) {
      by_tokens_left.emplace(tokens, &request);
    }
  }
  int reserved = 0;
  int free_slots = limits_.running - stats_.running - (first->second.is_running() ? 0 : 1);
  for (const auto& [tokens, request] : by_tokens_left) {
    if (reserved >= budget / 2) break;
    // Tokens reserved for a request that cannot start would be wasted.
    const bool can_run =
        request->is_running() ||
        (ceil_div(tokens, limits_.page_size) <= pool_.available() && free_slots-- > 0);
    if (can_run) reserved += request->reserved_tokens = std::min(tokens, budget / 2 - reserved);
  }
  return reserved;
}

int ContinuousBatcher::cached_pages(const Request& request) const {
  const auto is_cached = [&](const Digest& key) { return pool_.has(key); };
  return static_cast<int>(std::ranges::find_if_not(request.page_keys, is_cached) -
                          request.page_keys.begin());
}

int ContinuousBatcher::tokens_left(const Request& request) const {
  if (request.is_running()) return request.known_tokens - request.computed_tokens;
  return std::max(request.known_tokens - cached_pages(request) * limits_.page_size, 1);
}

int ContinuousBatcher::chunk_tokens(const Request& request, int room, bool may_overrun) const {
  const int first = request.computed_tokens;
  const int snapshot = snapshot_token(request);
  const int end = first < snapshot ? snapshot : request.known_tokens;
  const int tokens = std::min({end - first, room, limits_.longest_chunk.value_or(room)});
  const TokenRange* divided = request.span_around(first + tokens);
  if (!divided) return tokens;
  return (divided->first == first && may_overrun ? divided->end : divided->first) - first;
}

int ContinuousBatcher::snapshot_token(const Request& request) const {
  if (limits_.snapshots.value_or(0) == 0) return 0;
  const int shared = std::min(request.shared_tokens, request.prompt_tokens - 1);
  const int pages = std::min<int>(shared / limits_.page_size, request.page_keys.size());
  return request.span_around(pages * limits_.page_size) ? 0 : pages * limits_.page_size;
}

int ContinuousBatcher::missing_pages(const Request& request) const {
  // A draft that proved wrong may have left it a page more than it needs yet.
  const int needed = ceil_div(request.known_tokens, limits_.page_size);
  return std::max(needed - static_cast<int>(request.pages.size()), 0);
}

bool ContinuousBatcher::awaits_shared_prefix(const Request& request) const {
  if (!request.is_streamed) return false;
  const int page = cached_pages(request);
  return page < std::ssize(request.page_keys) &&
         std::ranges::any_of(
             requests_,
             [&](const auto& entry) {
               const Request& other = entry.second;
               return other.is_streamed && other.is_running() &&
                      other.priority <= request.priority && page < std::ssize(other.page_keys) &&
                      other.computed_tokens / limits_.page_size <= page &&
                      other.page_keys[page] == request.page_keys[page];
             });
}

bool ContinuousBatcher::fits_among_streamed(const Request& request) const {
  int pages = ceil_div(request.max_length, limits_.page_size);
  for (const auto& [id, other] : requests_) {
    if (!other.is_streamed || !other.is_running()) continue;
    pages += ceil_div(other.max_length, limits_.page_size);
  }
  return pages <= limits_.pages;
}

bool ContinuousBatcher::start(Place place) {
  Request& request = place->second;
  share_prefix(request);
  // Pages for the whole prompt are taken at once: a prefill that ran out halfway would be wasted.
  const int needed = missing_pages(request);
  if (!could_make_room(place, needed)) {
    release_memory(request);
    return false;
  }
  while (stats_.running == limits_.running || pool_.available() < needed) {
    expect(preempt_last(std::next(place)), "a request to preempt");
  }
  for (int i = 0; i < needed; ++i) request.pages.push_back(pool_.take());
  ++stats_.running;
  if (!std::exchange(request.has_started, true)) {
    stats_.prefix_tokens_sought += request.prompt_tokens;
    stats_.prefix_tokens_found += request.computed_tokens;
  }
  return true;
}

void ContinuousBatcher::share_prefix(Request& request) {
  const int page_size = limits_.page_size;
  // The newest token is always computed, for its logits.
  const auto most =
      std::min<std::size_t>((request.known_tokens - 1) / page_size, request.page_keys.size());
  while (request.pages.size() < most) {
    const std::optional<int> page = pool_.share(request.page_keys[request.pages.size()]);
    if (!page) break;
    request.pages.push_back(*page);
  }
  for (; !request.pages.empty() && !try_to_resume(request); request.pages.pop_back()) {
    pool_.release(request.pages.back());
  }
  request.computed_tokens = static_cast<int>(request.pages.size()) * page_size;
}

bool ContinuousBatcher::try_to_resume(Request& request) {
  const int pages = static_cast<int>(request.pages.size());
  if (request.span_around(pages * limits_.page_size)) return false;
  if (windows_) return windows_->resume(request.window, std::span(request.page_keys).first(pages));
  return !states_ || states_->resume(request.state, request.page_keys[pages - 1]);
}

bool ContinuousBatcher::could_make_room(Place place, int pages) const {
  int free_slots = limits_.running - stats_.running;
  pages -= pool_.available();
  std::unordered_map<int, int> releases;  // For each page, how many of its holders would let go.
  for (++place; place != requests_.end() && (free_slots < 1 || pages > 0); ++place) {
    if (!place->second.is_preemptible()) continue;
    ++free_slots;
    for (const int page : place->second.pages) {
      if (++releases[page] == pool_.holders(page)) --pages;
    }
  }
  return free_slots >= 1 && pages <= 0;
}

bool ContinuousBatcher::grow(Place place) {
  Request& request = place->second;
  if (missing_pages(request) == 0) return true;
  while (pool_.available() == 0) {
    if (preempt_last(std::next(place))) continue;
    preempt(request);
    return false;
  }
  request.pages.push_back(pool_.take());
  return true;
}

void ContinuousBatcher::grow_streamed() {
  for (auto& [id, request] : requests_) {
    if (!request.is_streamed || !request.is_running() || missing_pages(request) == 0) continue;
    while (pool_.available() == 0) expect(preempt_last(requests_.begin()), "a request to preempt");
    request.pages.push_back(pool_.take());
  }
}

bool ContinuousBatcher::preempt_last(Place first) {
  for (auto place = requests_.end(); place != first;) {
    Request& request = (--place)->second;
    if (!request.is_preemptible()) continue;
    preempt(request);
    return true;
  }
  return false;
}

void ContinuousBatcher::preempt(Request& request) {
  release_memory(request);
  --stats_.running;
  ++stats_.preemptions;
}

void ContinuousBatcher::release_memory(Request& request) {
  // From the end, so that the end is evicted first: a cached page is useless without those before
  // it.
  for (; !request.pages.empty(); request.pages.pop_back()) pool_.release(request.pages.back());
  if (states_) states_->release(request.state);
  if (windows_) windows_->release(request.window);
  request.computed_tokens = 0;
}

void ContinuousBatcher::commit(const Chunk& chunk) {
  Request& request = requests_.at(chunk.request);
  expect(request.is_running() && request.computed_tokens == chunk.first_token, "the planned chunk");
  request.computed_tokens += chunk.tokens;
  const int full_pages =
      std::min<int>(request.computed_tokens / limits_.page_size, request.page_keys.size());
  for (int i = chunk.first_token / limits_.page_size; i < full_pages; ++i) {
    pool_.publish(request.pages[i], request.page_keys[i]);
  }
  if (windows_) {
    windows_->commit(request.window, chunk.first_token, request.computed_tokens, request.page_keys,
                     request.shared_tokens);
  }
  if (states_) {
    const bool is_at_snapshot = request.computed_tokens == snapshot_token(request);
    states_->commit(request.state, is_at_snapshot ? &request.page_keys[full_pages - 1] : nullptr);
  }
}

void ContinuousBatcher::accept_draft_token(RequestId id) {
  ++stats_.draft_tokens_accepted;
  const int newest = requests_.at(id).known_tokens - 1;
  commit({.request = id, .first_token = newest, .tokens = 1, .pages = {}, .yields_token = true});
}

void ContinuousBatcher::extend(RequestId id, const std::optional<Digest>& page_key) {
  Request& request = requests_.at(id);
  expect(request.known_tokens < request.max_length, "no more tokens than were promised");
  ++request.known_tokens;
  if (page_key) request.page_keys.push_back(*page_key);
}

void ContinuousBatcher::remove(RequestId id) {
  Request& request = requests_.at(id);
  if (request.is_running()) --stats_.running;
  release_memory(request);
  requests_.erase(id);
}

void ContinuousBatcher::forget(std::span<const Digest> page_keys) {
  for (const Digest& key : page_keys) {
    pool_.forget(key);
    if (windows_) windows_->forget(key);
  }
}

std::optional<int> ContinuousBatcher::computed_tokens(RequestId id) const {
  const Request& request = requests_.at(id);
  return request.is_running() ? std::optional(request.computed_tokens) : std::nullopt;
}

SchedulerStats ContinuousBatcher::stats() const {
  SchedulerStats stats = stats_;
  stats.waiting = static_cast<int>(requests_.size()) - stats.running;
  stats.pages_held = limits_.pages - pool_.available();
  return stats;
}

}  // namespace stillframe
