#include "options/cache_key.h"

#include "base/error.h"
#include "options/table.h"

namespace stillframe::options {
namespace {

template <class T>
void add_value(Hasher& hasher, const T* field, Key /*encoding*/) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    hasher.add(*field);
  } else {
    expect(false, "a plain value for a key without the option's name");
  }
}

template <class T>
void add_value(Hasher& hasher, std::optional<T>* field, Key encoding) {
  if (encoding == Key::kValue) hasher.add(field->has_value());
  if (*field) add_value(hasher, &**field, encoding);
}

}  // namespace

void add_to_key(Hasher& hasher, const Option& option, const Option& unchanged) {
  if (option.key == Key::kNone) return;
  expect(!std::holds_alternative<const void*>(option.field), "a type that a cache key can take");
  if (option.key != Key::kValue && option.value_text() == unchanged.value_text()) return;
  if (option.key == Key::kNameAndValue) {
    hasher.add_text(option.name).add_text(option.value_text().value_or(""));
  } else {
    std::visit([&](auto* field) { add_value(hasher, field, option.key); }, option.field);
  }
}

void add_to_key(Hasher& hasher, MediaOptions media, MediaKind kind) {
  MediaOptions defaults;
  const Table table = options_of(media);
  const Table unchanged = options_of(defaults);
  hasher.add(kind);
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (kind == MediaKind::kImage && table[i].is_for_video) continue;
    add_to_key(hasher, table[i], unchanged[i]);
  }
}

}  // namespace stillframe::options
