#include "lib/base/percent.hpp"

#include <curl/curl.h>

#include <memory>

namespace tailrace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string percent_encode(std::string_view text) {
  if (text.empty()) return {};
  return CurlText{curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free}.get();
}

std::string percent_decode(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const CurlText bytes{curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free};
  return {bytes.get(), static_cast<size_t>(size)};
}

}  // namespace tailrace
