#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/prompt/encoded_item.h"
#include "engine/prompt/placement.h"

namespace stillframe {

/// What a decoder is given for one request, row by row. It no longer matters what media they show.
class Rows {
 public:
  /// Only rows with equal salts can share pages, and without a salt none can.
  Rows(Placement prompt, std::vector<std::shared_ptr<const EncodedItem>> items,
       std::optional<Digest> salt = {});

  int size() const { return static_cast<int>(placement_.rows.size()); }
  /// Those of its rows that are text.
  std::vector<TokenId> tokens() const;
  const std::vector<TokenRange>& media_spans() const { return placement_.media_spans; }

  /// One for each full page. It stands for that page's rows and all before them.
  const std::vector<Digest>& page_keys() const { return page_keys_; }

  /// Returns the key of the page that this fills, if any.
  std::optional<Digest> add_token(TokenId token);

  /// Appends rows [first, first + count) to the input of a step.
  void append_to(const Decoder& decoder, int first, int count, std::vector<float>& values,
                 std::vector<nn::Position>& positions) const;

 private:
  /// Keys the next page if that is full.
  std::optional<Digest> key_next_page();

  Placement placement_;
  std::vector<std::shared_ptr<const EncodedItem>> items_;
  std::optional<Digest> salt_;
  std::vector<Digest> page_keys_;
};

}  // namespace stillframe
