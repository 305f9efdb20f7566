#include "text/byte_pair_encoder.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "text/utf8.h"

namespace stillframe {
namespace {

/// Marks the slot of a token that has been merged into its left neighbour.
constexpr TokenId kAbsorbed = -1;

std::uint64_t pair_key(TokenId left, TokenId right) {
  return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint32_t>(right);
}

}  // namespace

void BytePairEncoder::add_byte(std::uint8_t byte, TokenId token) { byte_tokens_[byte] = token; }

void BytePairEncoder::add_character(char32_t code_point, TokenId token) {
  character_tokens_[code_point] = token;
}

bool BytePairEncoder::has_all_bytes() const {
  return std::ranges::all_of(byte_tokens_, [](const auto& token) { return token.has_value(); });
}

void BytePairEncoder::add_merge(TokenId left, TokenId right, TokenId merged) {
  merges_[pair_key(left, right)] = {.rank = next_rank_++, .merged = merged};
}

void BytePairEncoder::add_whole_word(std::string word, TokenId token) {
  whole_words_[std::move(word)] = token;
}

void BytePairEncoder::encode(std::string_view word, std::vector<TokenId>& tokens) const {
  if (const auto whole = whole_words_.find(std::string(word)); whole != whole_words_.end()) {
    tokens.push_back(whole->second);
    return;
  }
  std::vector<TokenId> parts;
  parts.reserve(word.size());
  while (!word.empty()) {
    const Utf8Character letter = first_character(word);
    if (const auto own = character_tokens_.find(letter.code_point);
        own != character_tokens_.end()) {
      parts.push_back(own->second);
    } else {
      for (const std::uint8_t byte : word.substr(0, letter.length)) {
        if (const auto token = byte_tokens_[byte]) parts.push_back(*token);
      }
    }
    word.remove_prefix(letter.length);
  }
  apply_merges(parts);
  tokens.insert(tokens.end(), parts.begin(), parts.end());
}

const BytePairEncoder::Merge* BytePairEncoder::find_merge(TokenId left, TokenId right) const {
  const auto found = merges_.find(pair_key(left, right));
  return found == merges_.end() ? nullptr : &found->second;
}

// The tokens form a linked list and the candidate merges a heap, so n bytes take O(n log n) time.
void BytePairEncoder::apply_merges(std::vector<TokenId>& word) const {
  struct Links {
    std::ptrdiff_t previous;
    std::ptrdiff_t next;
  };
  const std::ptrdiff_t size = std::ssize(word);
  std::vector<Links> links(size);
  for (std::ptrdiff_t i = 0; i < size; ++i) links[i] = {i - 1, i + 1};

  const auto merge_at = [&](std::ptrdiff_t left) -> const Merge* {
    if (left < 0 || word[left] == kAbsorbed || links[left].next == size) return nullptr;
    return find_merge(word[left], word[links[left].next]);
  };
  using Candidate = std::pair<int, std::ptrdiff_t>;  // (rank, position): the leftmost wins a tie.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto push_candidate = [&](std::ptrdiff_t left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };
  for (std::ptrdiff_t i = 0; i < size; ++i) push_candidate(i);

  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    const bool pair_has_changed = merge == nullptr || merge->rank != rank;
    if (pair_has_changed) continue;

    const std::ptrdiff_t right = links[left].next;
    const std::ptrdiff_t following = links[right].next;
    word[left] = merge->merged;
    word[right] = kAbsorbed;
    links[left].next = following;
    if (following < size) links[following].previous = left;
    push_candidate(links[left].previous);
    push_candidate(left);
  }
  std::erase(word, kAbsorbed);
}

}  // namespace stillframe
