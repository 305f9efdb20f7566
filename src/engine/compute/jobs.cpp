#include "engine/compute/jobs.h"

namespace stillframe {

Jobs::~Jobs() {
  if (unreported_ > 0) {
    for (const JobId job : started_) worker_.end(job, std::make_exception_ptr(Cancelled()));
  }
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return running_ == 0; });
}

void Jobs::start(Generation generation) {
  worker_.send(open(), [generation = std::move(generation)](StepLoop& loop, JobId job) mutable {
    loop.decoder().add(job, std::move(generation));
  });
}

JobId Jobs::start(const Encoding& encoding) {
  const JobId id = open();
  worker_.send(id, [encoding](StepLoop& loop, JobId job) { loop.encoder().add(job, encoding); });
  return id;
}

void Jobs::add_slice(JobId encoding, SliceTask slice) {
  worker_.send(encoding, [slice = std::move(slice)](StepLoop& loop, JobId job) mutable {
    loop.encoder().add_slice(job, std::move(slice));
  });
}

void Jobs::close(JobId encoding) {
  worker_.send(encoding, [](StepLoop& loop, JobId job) { loop.encoder().close(job); });
}

void Jobs::start(std::function<void(Platform&)> call) {
  worker_.send(open(), [call = std::move(call)](StepLoop& loop, JobId job) {
    call(loop.platform());
    loop.end(job, nullptr);
  });
}

void Jobs::wait() {
  mailbox_.run_until([&] { return unreported_ == 0; });
}

JobId Jobs::open() {
  const std::scoped_lock lock(mutex_);
  started_.push_back(worker_.open_job([this](const std::exception_ptr& failure) {
    mailbox_.post([this, failure] {
      --unreported_;
      if (failure) std::rethrow_exception(failure);
    });
    const std::scoped_lock ending(mutex_);
    --running_;
    ended_.notify_all();
  }));
  ++unreported_;
  ++running_;
  return started_.back();
}

}  // namespace stillframe
