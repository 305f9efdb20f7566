#include "scheduler/scheduler.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {

const TokenRange* Scheduler::Request::span_around(int row) const {
  const auto found = std::ranges::find_if(
      indivisible, [&](TokenRange span) { return span.first < row && row < span.end; });
  return found == indivisible.end() ? nullptr : &*found;
}

Scheduler::Scheduler(SchedulerLimits limits) : limits_(limits), pool_(limits.pages) {
  if (limits.snapshots) states_.emplace(limits.running, *limits.snapshots);
}

bool Scheduler::fits(int most_rows) const {
  return ceil_div(most_rows, limits_.page_size) <= limits_.pages;
}

RequestId Scheduler::add(RequestShape shape) {
  expect(shape.prompt_rows > 0 && shape.prompt_rows <= shape.most_rows, "a prompt within its rows");
  expect(fits(shape.most_rows), "a request that could finish alone");
  const RequestId id{shape.priority, arrivals_++};
  const int known_rows = shape.prompt_rows;
  requests_.emplace(id, Request{std::move(shape), known_rows});
  return id;
}

const std::vector<Chunk>& Scheduler::plan(int budget) {
  expect(budget > 0, "room for a row");
  chunks_.clear();
  bool is_blocked = false;  // Once one request has to wait, only a short prompt may start past it.
  bool has_prefill = false;
  bool has_overrun = false;
  // A row is kept back for each answer under way. One that is then preempted wastes its row, once.
  auto kept_back = static_cast<int>(std::ranges::count_if(
      requests_, [](const auto& entry) { return entry.second.is_generating(); }));
  if (const int reserved = reserve_for_short_prompts(budget - kept_back); reserved > 0) {
    // The long prompt gets no more than they do, or they would still wait for a whole step of it.
    budget = kept_back + 2 * reserved;
    kept_back += reserved;
  }
  for (auto place = requests_.begin(); place != requests_.end() && budget > 0; ++place) {
    Request& request = place->second;
    kept_back -= request.reserved_rows;
    if (is_blocked && !request.is_running() && request.reserved_rows == 0) continue;
    int room = budget;
    if (request.is_generating()) {
      --kept_back;
    } else {
      room = std::max(budget - kept_back, chunks_.empty() ? 1 : 0);
    }
    const bool is_ready = request.is_running() ? grow(place) : room > 0 && start(place);
    is_blocked = is_blocked || !is_ready;
    const bool may_overrun = !has_overrun && (!has_prefill || request.reserved_rows > 0);
    const int rows = is_ready && room > 0 ? chunk_rows(request, room, may_overrun) : 0;
    if (rows == 0) continue;

    has_prefill = has_prefill || !request.is_generating();
    has_overrun = has_overrun || rows > room;
    budget -= std::min(rows, room);
    chunks_.push_back({.request = place->first,
                       .first_row = request.computed_rows,
                       .rows = rows,
                       .pages = request.pages,
                       .yields_token = request.computed_rows + rows == request.known_rows});
    if (states_) {
      chunks_.back().state = states_->plan(request.state, request.computed_rows == 0,
                                           request.computed_rows + rows == snapshot_row(request));
    }
  }
  return chunks_;
}

int Scheduler::reserve_for_short_prompts(int budget) {
  for (auto& [id, request] : requests_) request.reserved_rows = 0;
  const auto first = std::ranges::find_if(
      requests_, [](const auto& entry) { return !entry.second.is_generating(); });
  if (first == requests_.end()) return 0;
  const int long_rows = rows_left(first->second);
  if (long_rows <= budget) return 0;

  // Between prompts of about one length, sharing would only make the first finish later.
  std::multimap<int, Request*> by_rows_left;
  for (auto& [id, request] : std::ranges::subrange(std::next(first), requests_.end())) {
    if (id.priority != first->first.priority || request.is_generating()) continue;
    if (const int rows = rows_left(request); rows < long_rows / 2) {
      by_rows_left.emplace(rows, &request);
    }
  }
  int reserved = 0;
  int seats = limits_.running - stats_.running - (first->second.is_running() ? 0 : 1);
  for (const auto& [rows, request] : by_rows_left) {
    if (reserved >= budget / 2) break;
    // One that cannot start would only shrink the step.
    const bool can_run = request->is_running() ||
                         (ceil_div(rows, limits_.page_size) <= pool_.available() && seats-- > 0);
    if (can_run) reserved += request->reserved_rows = std::min(rows, budget / 2 - reserved);
  }
  return reserved;
}

int Scheduler::rows_left(const Request& request) const {
  if (request.is_running()) return request.known_rows - request.computed_rows;
  const auto is_cached = [&](const Digest& key) { return pool_.has(key); };
  const auto cached_pages =
      std::ranges::find_if_not(request.page_keys, is_cached) - request.page_keys.begin();
  return std::max(request.known_rows - static_cast<int>(cached_pages) * limits_.page_size, 1);
}

int Scheduler::chunk_rows(const Request& request, int room, bool may_overrun) const {
  const int first = request.computed_rows;
  const int snapshot = snapshot_row(request);
  const int end = first < snapshot ? snapshot : request.known_rows;
  const int rows = std::min({end - first, room, limits_.longest_chunk.value_or(room)});
  const TokenRange* divided = request.span_around(first + rows);
  if (!divided) return rows;
  return (divided->first == first && may_overrun ? divided->end : divided->first) - first;
}

int Scheduler::snapshot_row(const Request& request) const {
  if (limits_.snapshots.value_or(0) == 0) return 0;
  const int shared = std::min(request.shared_rows, request.prompt_rows - 1);
  const int pages = std::min<int>(shared / limits_.page_size, request.page_keys.size());
  return request.span_around(pages * limits_.page_size) ? 0 : pages * limits_.page_size;
}

int Scheduler::missing_pages(const Request& request) const {
  return ceil_div(request.known_rows, limits_.page_size) - static_cast<int>(request.pages.size());
}

bool Scheduler::start(Place place) {
  Request& request = place->second;
  share_prefix(request);
  // The whole prompt is taken at once: one that stopped halfway would have been computed in vain.
  const int needed = missing_pages(request);
  if (!could_make_room(place, needed)) {
    release_memory(request);
    return false;
  }
  while (stats_.running == limits_.running || pool_.available() < needed) {
    expect(preempt_after(place), "a request to preempt");
  }
  for (int i = 0; i < needed; ++i) request.pages.push_back(pool_.take());
  ++stats_.running;
  if (!std::exchange(request.has_started, true)) {
    stats_.prefix_rows_sought += request.prompt_rows;
    stats_.prefix_rows_found += request.computed_rows;
  }
  return true;
}

void Scheduler::share_prefix(Request& request) {
  const int page_size = limits_.page_size;
  // The newest row is always computed, for its logits.
  const auto most =
      std::min<std::size_t>((request.known_rows - 1) / page_size, request.page_keys.size());
  while (request.pages.size() < most) {
    const std::optional<int> page = pool_.share(request.page_keys[request.pages.size()]);
    if (!page) break;
    request.pages.push_back(*page);
  }
  for (; !request.pages.empty() && !try_to_resume(request); request.pages.pop_back()) {
    pool_.release(request.pages.back());
  }
  request.computed_rows = static_cast<int>(request.pages.size()) * page_size;
}

bool Scheduler::try_to_resume(Request& request) {
  const int pages = static_cast<int>(request.pages.size());
  if (request.span_around(pages * limits_.page_size)) return false;
  return !states_ || states_->resume(request.state, request.page_keys[pages - 1]);
}

bool Scheduler::could_make_room(Place place, int pages) const {
  int seats = limits_.running - stats_.running;
  pages -= pool_.available();
  std::unordered_map<int, int> releases;  // Of each page.
  for (++place; place != requests_.end() && (seats < 1 || pages > 0); ++place) {
    if (place->second.is_running()) ++seats;
    for (const int page : place->second.pages) {
      if (++releases[page] == pool_.holders(page)) --pages;
    }
  }
  return seats >= 1 && pages <= 0;
}

bool Scheduler::grow(Place place) {
  Request& request = place->second;
  if (missing_pages(request) == 0) return true;
  while (pool_.available() == 0) {
    if (preempt_after(place)) continue;
    preempt(request);
    return false;
  }
  request.pages.push_back(pool_.take());
  return true;
}

bool Scheduler::preempt_after(Place place) {
  for (auto last = std::prev(requests_.end()); last != place; --last) {
    if (!last->second.is_running()) continue;
    preempt(last->second);
    return true;
  }
  return false;
}

void Scheduler::preempt(Request& request) {
  release_memory(request);
  --stats_.running;
  ++stats_.preemptions;
}

void Scheduler::release_memory(Request& request) {
  // The last first: it is then the first to be evicted, and a page is no use without those before.
  for (; !request.pages.empty(); request.pages.pop_back()) pool_.release(request.pages.back());
  if (states_) states_->release(request.state);
  request.computed_rows = 0;
}

void Scheduler::commit(const Chunk& chunk) {
  Request& request = requests_.at(chunk.request);
  expect(request.is_running() && request.computed_rows == chunk.first_row, "the planned chunk");
  request.computed_rows += chunk.rows;
  const int full_pages =
      std::min<int>(request.computed_rows / limits_.page_size, request.page_keys.size());
  for (int i = chunk.first_row / limits_.page_size; i < full_pages; ++i) {
    pool_.publish(request.pages[i], request.page_keys[i]);
  }
  if (states_) {
    const bool is_at_snapshot = request.computed_rows == snapshot_row(request);
    states_->commit(request.state, is_at_snapshot ? &request.page_keys[full_pages - 1] : nullptr);
  }
}

void Scheduler::extend(RequestId id, const std::optional<Digest>& page_key) {
  Request& request = requests_.at(id);
  expect(request.known_rows < request.most_rows, "no more rows than were promised");
  ++request.known_rows;
  if (page_key) request.page_keys.push_back(*page_key);
}

void Scheduler::remove(RequestId id) {
  Request& request = requests_.at(id);
  if (request.is_running()) --stats_.running;
  release_memory(request);
  requests_.erase(id);
}

SchedulerStats Scheduler::stats() const {
  SchedulerStats stats = stats_;
  stats.waiting = static_cast<int>(requests_.size()) - stats.running;
  stats.pages_held = limits_.pages - pool_.available();
  return stats;
}

}  // namespace stillframe
