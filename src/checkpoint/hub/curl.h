#pragma once

#include <curl/curl.h>

#include <memory>
#include <new>

namespace stillframe {

/// Lets a std::unique_ptr own any libcurl handle.
struct CurlFree {
  void operator()(CURL* p) const noexcept { curl_easy_cleanup(p); }
  void operator()(curl_slist* p) const noexcept { curl_slist_free_all(p); }
  void operator()(CURLU* p) const noexcept { curl_url_cleanup(p); }
  void operator()(char* p) const noexcept { curl_free(p); }
};
template <class T>
using Curl = std::unique_ptr<T, CurlFree>;

template <class T>
Curl<T> own_curl(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc{};
  return Curl<T>(allocated);
}

}  // namespace stillframe
