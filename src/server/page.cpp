#include "server/page.h"

namespace stillframe::server {
namespace {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// The build writes this list from the folder page/.
constexpr PageFile kFiles[] = {
#include "page_files.inc"
};

const char* type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8";
}

}  // namespace

std::optional<http::Reply> page_file(std::string_view path) {
  for (const auto& [name, text] : kFiles) {
    if (path != (name == "index.html" ? "/" : "/page/" + std::string(name))) continue;
    return http::Reply{200,
                       {{"Content-Type", type_of(name)},
                        {"Cache-Control", "no-cache"},
                        {"X-Content-Type-Options", "nosniff"},
                        {"Content-Security-Policy",
                         "default-src 'self'; img-src 'self' blob: data:; media-src blob:; "
                         "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}},
                       std::string(text)};
  }
  return std::nullopt;
}

}  // namespace stillframe::server
