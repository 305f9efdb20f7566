#include "scheduler/scheduler.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {

Scheduler::Scheduler(SchedulerLimits limits) : limits_(limits), free_pages_(limits.pages) {
  std::iota(free_pages_.rbegin(), free_pages_.rend(), 0);
}

void Scheduler::add(RequestId request, int prompt_rows, int most_rows) {
  const int pages = ceil_div(most_rows, limits_.page_size);
  expect(prompt_rows > 0 && prompt_rows <= most_rows, "a prompt within the request's rows");
  expect(pages <= limits_.pages, "a request that could finish alone");
  waiting_.push_back({.id = request, .pages_needed = pages, .known_rows = prompt_rows});
}

std::vector<Chunk> Scheduler::plan() {
  std::vector<Chunk> chunks;
  int budget = limits_.step_tokens;
  const auto take_turn = [&](const Request& request) {
    const int pending = request.known_rows - request.computed_rows;
    const int rows = std::min(pending, budget);
    chunks.push_back({.request = request.id,
                      .first_row = request.computed_rows,
                      .rows = rows,
                      .pages = request.pages,
                      .yields_token = rows == pending});
    budget -= rows;
  };
  for (const Request& request : running_) {
    if (budget > 0) take_turn(request);
  }
  while (budget > 0 && admit_next()) take_turn(running_.back());
  return chunks;
}

bool Scheduler::admit_next() {
  // A request takes all of its pages at once, so one that has started can always finish.
  if (waiting_.empty() || waiting_.front().pages_needed > free_pages()) return false;
  Request& request = running_.emplace_back(std::move(waiting_.front()));
  waiting_.pop_front();
  request.pages.assign(free_pages_.rbegin(), free_pages_.rbegin() + request.pages_needed);
  free_pages_.resize(free_pages_.size() - request.pages_needed);
  return true;
}

void Scheduler::commit(const Chunk& chunk) {
  const auto request = std::ranges::find(running_, chunk.request, &Request::id);
  expect(request != running_.end(), "a chunk of a running request");
  request->computed_rows += chunk.rows;
  if (chunk.yields_token) ++request->known_rows;
}

void Scheduler::remove(RequestId request) {
  std::erase_if(waiting_, [&](const Request& waiting) { return waiting.id == request; });
  const auto running = std::ranges::find(running_, request, &Request::id);
  if (running == running_.end()) return;
  // The next request gets the same pages first, and leaves untouched memory untouched.
  free_pages_.insert(free_pages_.end(), running->pages.rbegin(), running->pages.rend());
  running_.erase(running);
}

}  // namespace stillframe
