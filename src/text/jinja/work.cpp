#include "text/jinja/work.h"

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe::jinja {
namespace {

thread_local WorkLimit* current = nullptr;

}  // namespace

WorkLimit::WorkLimit(std::int64_t most) : most_(most) {
  expect(current == nullptr, "one template at a time");
  current = this;
}

WorkLimit::~WorkLimit() { current = nullptr; }

void count_work(std::size_t bytes) {
  if (current == nullptr) return;
  current->done_ += static_cast<std::int64_t>(bytes);
  if (current->done_ > current->most_) {
    fail("too much work: the limit for one conversation is {} of text and values made or read",
         format_bytes(current->most_));
  }
}

}  // namespace stillframe::jinja
