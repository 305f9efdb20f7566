#include "media/image/heif_properties.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "media/image/bytes.h"

namespace stillframe {
namespace {

/// Takes up to `count` bytes off the front of `rest`.
std::span<char> take_front(std::span<char>& rest, std::size_t count) {
  const std::span<char> front = rest.first(std::min(count, rest.size()));
  rest = rest.subspan(front.size());
  return front;
}

std::string_view take_text(std::span<char>& rest, std::size_t bytes) {
  const std::span<char> front = take_front(rest, bytes);
  return {front.data(), front.size()};
}

std::uint32_t take_number(std::span<char>& rest, std::size_t bytes) {
  return big_endian_number(take_text(rest, bytes));
}

struct HeifBox {
  std::string_view type;
  std::span<char> content;
};

HeifBox take_box(std::span<char>& rest) {
  std::uint64_t size = take_number(rest, 4);
  const std::string_view type = take_text(rest, 4);
  std::uint64_t header_bytes = 8;
  if (size == 1) {  // A 64-bit size follows.
    size = std::uint64_t{take_number(rest, 4)} << 32;
    size |= take_number(rest, 4);
    header_bytes += 8;
  }
  // A size of 0 means that the box extends to the end.
  return {type, take_front(rest, size >= header_bytes ? size - header_bytes : rest.size())};
}

/// The content of the first box of this type. Empty if there is none.
std::span<char> content_of_box(std::span<char> boxes, std::string_view type) {
  while (!boxes.empty()) {
    if (const HeifBox box = take_box(boxes); box.type == type) return box.content;
  }
  return {};
}

std::span<char> item_properties_of(std::span<char> file) {
  std::span<char> meta = content_of_box(file, "meta");
  take_front(meta, 4);  // Skips the box's version and flags.
  return content_of_box(meta, "iprp");
}

/// Moves the size to the front of each item's entries in `ipma`. That box lists an item's
/// properties as 1-based indices into `ipco` (ISO/IEC 23008-12).
void reorder_associations(std::span<char> ipma, const std::vector<bool>& is_size) {
  const std::size_t id_bytes = take_number(ipma, 1) == 0 ? 2 : 4;  // Set by the box's version.
  const std::size_t entry_bytes = 1 + (take_number(ipma, 3) & 1);  // Set by its flags.
  const std::uint32_t index_mask = entry_bytes == 1 ? 0x7f : 0x7fff;
  for (std::uint32_t items = take_number(ipma, 4); items > 0 && !ipma.empty(); --items) {
    take_front(ipma, id_bytes);
    const std::span<char> entries = take_front(ipma, take_number(ipma, 1) * entry_bytes);
    for (std::span<char> rest = entries; rest.size() >= entry_bytes;) {
      const std::uint32_t index = take_number(rest, entry_bytes) & index_mask;
      if (index < is_size.size() && is_size[index]) {
        std::rotate(entries.data(), rest.data() - entry_bytes, rest.data());
      }
    }
  }
}

}  // namespace

void list_heif_sizes_first(std::span<char> file) {
  std::span<char> iprp = item_properties_of(file);
  std::vector<bool> is_size{false};
  for (std::span<char> ipco = content_of_box(iprp, "ipco"); !ipco.empty();) {
    is_size.push_back(take_box(ipco).type == "ispe");
  }
  while (!iprp.empty()) {
    const HeifBox box = take_box(iprp);
    if (box.type == "ipma") reorder_associations(box.content, is_size);
  }
}

std::span<char> first_heif_property(std::span<char> file, std::string_view type) {
  return content_of_box(content_of_box(item_properties_of(file), "ipco"), type);
}

}  // namespace stillframe
