#include "text/tokenizer_file.h"

#include "base/error.h"

namespace stillframe {
namespace {

using Json = nlohmann::json;

// The same limits as in checkpoint/json.h. The vocabulary and merges do not count as values.
constexpr std::size_t kMaxDepth = 64;
constexpr int kMaxValues = 1 << 19;

template <class Table, class... Fields>
void add_entry(Table& table, std::string_view name, Fields&&... fields) {
  if (table.size() == kTokenLimit)
    fail("{} holds more than the limit of {} entries", name, kTokenLimit);
  table.emplace_back(std::forward<Fields>(fields)...);
}

/// A SAX handler that sends the vocabulary and merges to their vectors, and the rest to a JSON
/// tree.
class FileBuilder final : public Json::json_sax_t {
 public:
  explicit FileBuilder(TokenizerFile& file) : file_(file) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*spelling*/) override { return add(value); }
  bool binary(Json::binary_t& value) override { return add(value); }

  bool number_unsigned(std::uint64_t value) override {
    if (place_ != Place::kVocabulary) return add(value);
    add_entry(file_.vocabulary, "model.vocab", key_, value);
    return true;
  }

  /// Older files write a merge as "a b", newer ones as ["a", "b"].
  bool string(std::string& value) override {
    if (place_ == Place::kMergePair) {
      if (pair_.size() == 2) fail_on_merge();
      pair_.push_back(value);
    } else if (place_ == Place::kMerges) {
      const std::size_t space = value.find(' ');
      if (space == std::string::npos) fail_on_merge();
      add_entry(file_.merges, "model.merges", value.substr(0, space), value.substr(space + 1));
    } else {
      add(value);
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    const bool is_vocabulary = is_in_model() && key_ == "vocab";
    open(Json::object());
    if (is_vocabulary) place_ = Place::kVocabulary;
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ == Place::kMerges) {
      place_ = Place::kMergePair;
      pair_.clear();
      return true;
    }
    const bool is_merges = is_in_model() && key_ == "merges";
    open(Json::array());
    if (is_merges) place_ = Place::kMerges;
    return true;
  }

  bool end_object() override { return close(); }

  bool end_array() override {
    if (place_ != Place::kMergePair) return close();
    if (pair_.size() != 2) fail_on_merge();
    add_entry(file_.merges, "model.merges", std::move(pair_[0]), std::move(pair_[1]));
    place_ = Place::kMerges;
    return true;
  }

  bool parse_error(std::size_t offset, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    fail("not valid JSON at byte {}", offset);
  }

 private:
  enum class Place { kTree, kVocabulary, kMerges, kMergePair };
  struct OpenContainer {
    Json* json;
    std::string key;
  };

  bool is_in_model() const { return open_.size() == 2 && open_.back().key == "model"; }

  /// The slot in the JSON tree for the next value. Inside the vocabulary or the merges, a value
  /// gets here only if it has the wrong type.
  Json& next_slot() {
    if (place_ == Place::kVocabulary) fail("the id of {:?} is not a whole number", key_);
    if (place_ != Place::kTree) fail_on_merge();
    if (++values_ > kMaxValues) fail("holds more than the limit of {} values", kMaxValues);
    if (open_.empty()) return file_.settings;
    Json& container = *open_.back().json;
    return container.is_array() ? container.emplace_back() : container[key_];
  }

  bool add(Json value) {
    next_slot() = std::move(value);
    return true;
  }

  void open(Json container) {
    if (open_.size() == kMaxDepth) fail("nests deeper than the limit of {} levels", kMaxDepth);
    Json& slot = next_slot();
    slot = std::move(container);
    open_.push_back({&slot, key_});
  }

  bool close() {
    open_.pop_back();
    place_ = Place::kTree;
    return true;
  }

  [[noreturn]] void fail_on_merge() const {
    fail("model.merges[{}] is not a pair of tokens", file_.merges.size());
  }

  TokenizerFile& file_;
  Place place_ = Place::kTree;
  std::vector<OpenContainer> open_;
  int values_ = 0;
  std::string key_;
  std::vector<std::string> pair_;
};

}  // namespace

TokenizerFile parse_tokenizer_file(std::string_view content) {
  TokenizerFile file;
  FileBuilder builder(file);
  Json::sax_parse(content, &builder);
  return file;
}

}  // namespace stillframe
