// Owners of libcurl's objects.
#pragma once

#include <curl/curl.h>

#include <memory>

namespace tailrace::http {

template <auto Free>
struct Freed {
  void operator()(auto* pointer) const { Free(pointer); }
};

using Curl = std::unique_ptr<CURL, Freed<curl_easy_cleanup>>;
using CurlHeaders = std::unique_ptr<curl_slist, Freed<curl_slist_free_all>>;

inline Curl new_curl() {
  [[maybe_unused]] static const auto initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  Curl curl{curl_easy_init()};
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "tailrace/" TAILRACE_VERSION);
  return curl;
}

}  // namespace tailrace::http
