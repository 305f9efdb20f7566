#include "cli/watch/webhook.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "net/download.h"
#include "net/url.h"
#include "stillframe/error.h"

namespace stillframe::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostWaiting = 1000;
constexpr auto kTimeout = 10s;
constexpr auto kLongestPause = 30s;
/// An alert that is older than this is not worth holding newer ones up for.
constexpr auto kOldest = 10min;
constexpr auto kLastWait = 10s;

bool is_worth_retrying(int status) { return status >= 500 || status == 408 || status == 429; }

}  // namespace

Webhook::Webhook(std::string url, std::function<void(std::string)> warn)
    : url_(std::move(url)),
      warn_(std::move(warn)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Webhook::post(std::string body) {
  const std::scoped_lock lock(mutex_);
  ++undelivered_;
  if (waiting_.size() == kMostWaiting) waiting_.pop_front();
  waiting_.push_back({std::move(body)});
  changed_.notify_all();
}

std::int64_t Webhook::close() {
  std::unique_lock lock(mutex_);
  // A receiver that is slow but alive gets all the time that it needs.
  while (is_posting_ || !waiting_.empty()) {
    const std::int64_t before = undelivered_;
    const auto has_news = [&] {
      return undelivered_ < before || (!is_posting_ && waiting_.empty());
    };
    if (!changed_.wait_for(lock, kLastWait, has_news)) break;
  }
  return undelivered_;
}

void Webhook::run(const std::stop_token& stop) try {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    const Post post = std::move(waiting_.front());
    waiting_.pop_front();
    is_posting_ = true;
    lock.unlock();
    const bool is_delivered = deliver(post, stop);
    lock.lock();
    is_posting_ = false;
    undelivered_ -= is_delivered ? 1 : 0;
    changed_.notify_all();
  }
} catch (const Cancelled&) {
  return;  // `close` has counted what is left.
}

bool Webhook::deliver(const Post& post, const std::stop_token& stop) {
  for (std::chrono::duration<double> pause = 500ms;;
       pause = std::min<decltype(pause)>(2 * pause, kLongestPause)) {
    std::string cause;
    bool retries = true;
    try {
      const int status = net::post_json(url_, post.body, kTimeout, stop);
      if (status < 300) {
        is_failing_ = false;
        return true;
      }
      cause = fmt::format("it answered with HTTP {}", status);
      retries = is_worth_retrying(status);
    } catch (const Error& error) {
      cause = error.what();
    }
    if (!std::exchange(is_failing_, true)) {
      warn_(fmt::format("the webhook at {} fails: {}{}", net::host_of(url_).value_or(""), cause,
                        retries ? "; trying again" : ""));
    }
    if (!retries || post.age.elapsed() > kOldest) return false;
    sleep_for(pause, stop);
  }
}

}  // namespace stillframe::cli
