#include "media/source/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/cancellation.h"
#include "base/error.h"

namespace stillframe {
namespace {

/// Returns the result of a system call, or fails with its `errno`.
template <class Result>
Result checked(Result result, std::string_view subject) {
  if (result >= 0) return result;
  const std::string cause = std::generic_category().message(errno);
  fail("{}: {}", subject, cause);
}

/// Standard input is duplicated, because opening it by name fails if it is a socket or another
/// user's pipe. A named pipe is opened without blocking, and `poll` then waits for its writer.
int open_pipe(const std::filesystem::path& path) {
  return path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

}  // namespace

bool is_pipe(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return is_fifo(status) || is_socket(status);
}

Pipe::Pipe(const std::filesystem::path& path, std::stop_token stop)
    : name_(path.string()), stop_(std::move(stop)), descriptor_(checked(open_pipe(path), name_)) {}

Pipe::~Pipe() { close(descriptor_); }

std::optional<std::size_t> Pipe::read(std::span<char> out) {
  throw_if_stopped(stop_);
  pollfd readable{.fd = descriptor_, .events = POLLIN, .revents = 0};
  if (poll(&readable, 1, static_cast<int>(kPause.count())) <= 0) return std::nullopt;
  const ssize_t count = ::read(descriptor_, out.data(), out.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  return checked(count, name_);
}

}  // namespace stillframe
