#include "values.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "checkpoint/json.h"

namespace stillframe::python {
namespace {

using nlohmann::json;

/// Replaces lone surrogates, which UTF-8 cannot hold.
std::string to_utf8(nb::handle text) {
  const auto bytes = nb::cast<nb::bytes>(text.attr("encode")("utf-8", "replace"));
  return {bytes.c_str(), bytes.size()};
}

json to_number(nb::handle value) {
  if (std::int64_t whole = 0; nb::try_cast(value, whole, /*convert=*/false)) return whole;
  return nb::cast<double>(value);
}

}  // namespace

json to_tree(nb::handle value, std::size_t depth) {
  if (depth > kMaxJsonDepth) fail("an option nests deeper than {} levels", kMaxJsonDepth);
  if (value.is_none()) return nullptr;
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value) || nb::isinstance<nb::float_>(value)) return to_number(value);
  if (nb::isinstance<nb::str>(value)) return to_utf8(value);
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    json list = json::array();
    for (const nb::handle item : value) list.push_back(to_tree(item, depth + 1));
    return list;
  }
  if (nb::hasattr(value, "tolist")) return to_tree(value.attr("tolist")(), depth + 1);
  if (nb::hasattr(value, "__fspath__")) return to_tree(value.attr("__fspath__")(), depth + 1);
  if (nb::hasattr(value, "items")) {
    json object = json::object();
    for (const nb::handle item : value.attr("items")()) {
      object[to_utf8(nb::str(nb::object(item[0])))] = to_tree(item[1], depth + 1);
    }
    return object;
  }
  const std::string type = nb::inst_name(value).c_str();
  throw nb::type_error((type + " is not a number, a text, a list or a dict").c_str());
}

Config to_config(nb::handle mapping, const std::string& path) {
  json object = to_tree(mapping);
  if (path.empty()) return {std::move(object), ""};
  return Config({{path, std::move(object)}}, "").section(path);
}

nb::object to_python(const openai::Json& value) {
  if (value.is_null()) return nb::none();
  if (value.is_boolean()) return nb::bool_(value.get<bool>());
  if (value.is_number_integer()) return nb::int_(value.get<std::int64_t>());
  if (value.is_number()) return nb::float_(value.get<double>());
  if (value.is_string()) return to_python_text(value.get_ref<const std::string&>());
  if (value.is_array()) {
    nb::list list;
    for (const openai::Json& item : value) list.append(to_python(item));
    return list;
  }
  nb::dict dict;
  for (const auto& [key, item] : value.items()) dict[to_python_text(key)] = to_python(item);
  return dict;
}

nb::str to_python_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

}  // namespace stillframe::python
