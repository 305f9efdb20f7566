#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/stopwatch.h"

namespace stillframe::cli {

/// Posts JSON bodies to one URL, in order, on a thread of its own. A post that fails is repeated
/// with exponential back-off, so a receiver may get one twice.
class Webhook {
 public:
  /// `warn` is called from that thread. Its lines hold only the URL's host, as the rest is often
  /// the secret.
  Webhook(std::string url, std::function<void(std::string)> warn);

  /// Never waits. If too many are waiting already, the oldest is dropped.
  void post(std::string body);
  /// Waits until all are delivered, or none has been for a few seconds. Returns how many were never
  /// delivered.
  std::int64_t close();

 private:
  struct Post {
    std::string body;
    Stopwatch age{};
  };

  void run(const std::stop_token& stop);
  /// Returns whether it was delivered.
  bool deliver(const Post& post, const std::stop_token& stop);

  std::string url_;
  std::function<void(std::string)> warn_;
  bool is_failing_ = false;  // The thread's own.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Post> waiting_;
  bool is_posting_ = false;
  std::int64_t undelivered_ = 0;
  std::jthread thread_;  // Last, so that it is joined before the other members go.
};

}  // namespace stillframe::cli
