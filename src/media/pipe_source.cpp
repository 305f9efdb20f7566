#include "media/pipe_source.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "media/limits.h"

namespace stillframe {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

/// The result of a system call, unless it failed.
template <class Result>
Result checked(Result result, std::string_view subject) {
  if (result >= 0) return result;
  const std::string cause = std::generic_category().message(errno);
  fail("{}: {}", subject, cause);
}

/// Standard input cannot be opened by its name if it is a socket, or another user's pipe.
int open_pipe(const std::filesystem::path& path) {
  return path == kStandardInput ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

/// Gives 0 at the end. Whoever made the pipe may have made it non-blocking.
ssize_t read_some(int pipe, std::span<char> out) {
  while (true) {
    const ssize_t count = read(pipe, out.data(), out.size());
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count;
    pollfd readable{.fd = pipe, .events = POLLIN, .revents = 0};
    poll(&readable, 1, /*timeout=*/-1);
  }
}

}  // namespace

std::shared_ptr<const Source> source_of_pipe(const std::filesystem::path& path) {
  const std::string name = path.string();
  const Descriptor pipe(checked(open_pipe(path), name));

  const std::string copying = name + ": cannot be copied to the temporary folder (TMPDIR)";
  std::error_code error;
  std::string copy_path = std::filesystem::temp_directory_path(error) / "stillframe-XXXXXX";
  if (error) fail("{}: {}", copying, error.message());
  const Descriptor copy(checked(mkostemp(copy_path.data(), O_CLOEXEC), copying));
  unlink(copy_path.c_str());  // At once, so that nothing is left however the process ends.

  std::vector<char> buffer(kMebibyte);
  std::int64_t size = 0;
  while (const ssize_t count = checked(read_some(pipe.get(), buffer), name)) {
    size += count;
    check_byte_limit(name, size, kMaxPipedBytes, "a pipe; save it as a file");
    for (ssize_t done = 0; done < count;) {
      done += checked(write(copy.get(), &buffer[done], count - done), copying);
    }
  }
  if (size == 0) fail("{}: is empty", name);
  return open_source(fmt::format("/proc/self/fd/{}", copy.get()), name);
}

}  // namespace stillframe
