#include "media/source/pipe_copy.h"

#include "base/error.h"
#include "media/limits.h"

namespace stillframe {

PipeCopy::PipeCopy(const std::filesystem::path& path, std::stop_token stop)
    : name_(path.string()), pipe_(path, std::move(stop)), copy_(name_), buffer_(kMebibyte, '\0') {}

bool PipeCopy::copy_more() {
  const std::optional<std::size_t> count = pipe_.read(buffer_);
  if (!count) return true;
  const std::string_view bytes(buffer_.data(), *count);
  check_byte_limit(name_, size_ + std::ssize(bytes), kMaxPipedBytes, "a pipe; save it as a file");
  copy_.write(size_, bytes);
  size_ += std::ssize(bytes);
  return !bytes.empty();
}

std::filesystem::path PipeCopy::path_of_copy() const {
  if (size_ == 0) fail("{}: is empty", name_);
  return copy_.path();
}

}  // namespace stillframe
