#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "engine/compute/mailbox.h"
#include "engine/compute/worker.h"

namespace stillframe {

/// Some jobs of one request on the compute thread. They cannot outlive this object, so their
/// callbacks may refer to anything that does. A job's failure is thrown from the mailbox.
class Jobs {
 public:
  Jobs(Worker& worker, Mailbox& mailbox) : worker_(worker), mailbox_(mailbox) {}
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  /// Cancels those that are left, and waits until they have ended.
  ~Jobs();

  void start(Generation generation);

  JobId start(const Encoding& encoding);
  void add_slice(JobId encoding, SliceTask slice);
  /// Says that no more slices will come.
  void close(JobId encoding);

  /// A job that makes one call between two steps.
  void start(std::function<void(Platform&)> call);

  /// Runs the mailbox until all jobs have ended.
  void wait();

 private:
  JobId open();

  Worker& worker_;
  Mailbox& mailbox_;
  std::vector<JobId> started_;
  int unreported_ = 0;  // Jobs whose end has not come through the mailbox yet.

  std::mutex mutex_;
  std::condition_variable ended_;
  int running_ = 0;
};

}  // namespace stillframe
