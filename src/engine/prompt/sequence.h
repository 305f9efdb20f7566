#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/digest.h"
#include "engine/prompt/media_embeddings.h"
#include "engine/prompt/placement.h"

namespace stillframe {

/// Refuses a token id that the model has no embedding for.
void check_vocabulary(std::span<const TokenId> ids, int vocabulary);

/// What the decoder needs of one image or video.
struct SequenceMedia {
  Digest key;  ///< Stands for its embeddings in the prefix cache.
  std::shared_ptr<MediaEmbeddings> embeddings;
};

/// One request's tokens as the decoder sees them: the prompt, and then the answer so far. Each is a
/// token id or a reference to a media embedding, and has its position.
class Sequence {
 public:
  /// Only sequences with equal salts share pages in the prefix cache, and without a salt none do.
  Sequence(Placement prompt, std::vector<SequenceMedia> media, std::optional<Digest> salt = {});

  int size() const { return static_cast<int>(placement_.tokens.size()); }
  std::span<const PlacedToken> tokens() const { return placement_.tokens; }
  /// The ids of its text tokens.
  std::vector<TokenId> token_ids() const;
  const std::vector<TokenRange>& media_spans() const { return placement_.media_spans; }
  const MediaEmbeddings& embeddings(int item) const { return *media_[item].embeddings; }

  /// One for each full page. As in vLLM, it is a hash of that page's tokens and of the key before.
  const std::vector<Digest>& page_keys() const { return page_keys_; }

  /// Appends a sampled token. Returns the key of the page that this fills, if any.
  std::optional<Digest> append(TokenId token);

  /// Whether any of its media is encoded while it is prefilled.
  bool is_streamed() const;
  /// The length of the prefix whose embeddings have all arrived.
  int count_ready();
  /// Frees the streamed embeddings of the first `tokens`, which are in the KV cache.
  void release_before(int tokens);

 private:
  /// Makes the next page's key, if that page is full.
  std::optional<Digest> key_next_page();

  Placement placement_;
  std::vector<SequenceMedia> media_;
  std::optional<Digest> salt_;
  std::vector<Digest> page_keys_;
  int ready_ = 0;
  int released_ = 0;
};

}  // namespace stillframe
