#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <span>
#include <vector>

namespace stillframe {

using RequestId = std::int64_t;

struct SchedulerLimits {
  int pages;
  int page_size;    ///< Rows to a page.
  int step_tokens;  ///< Rows to a step, over all requests.
};

/// The rows of one request that a step computes.
struct Chunk {
  RequestId request;
  int first_row;
  int rows;
  std::span<const int> pages;  ///< All of the request's. Valid until it is removed.
  bool yields_token;           ///< Whether it ends at the request's newest row.
};

/// Decides what each step computes: first come, first served, with prompts cut into chunks and
/// requests joining as soon as there is room. It changes only its own books, so the same calls
/// always give the same plans.
class Scheduler {
 public:
  explicit Scheduler(SchedulerLimits limits);

  /// `most_rows` counts the prompt and all that may be generated, and must fit the pages.
  void add(RequestId request, int prompt_rows, int most_rows);

  /// Never empty while there is a request.
  std::vector<Chunk> plan();
  /// Records that a chunk was computed. A token that it yielded is the request's next row.
  void commit(const Chunk& chunk);

  /// Ends a request, whether finished or not, and frees its pages.
  void remove(RequestId request);

  int free_pages() const { return static_cast<int>(free_pages_.size()); }

 private:
  struct Request {
    RequestId id;
    int pages_needed;
    int known_rows;
    int computed_rows = 0;
    std::vector<int> pages{};
  };

  /// Starts the first waiting request, if its pages are free.
  bool admit_next();

  SchedulerLimits limits_;
  std::vector<int> free_pages_;  // Taken from the back.
  std::deque<Request> waiting_;
  std::list<Request> running_;
};

}  // namespace stillframe
