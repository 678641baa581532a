#include "test/harness/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

namespace tailrace::test {

HttpReply send_http(const std::string& base_url, const HttpRequest& request) {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  curl_easy_reset(curl);

  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(curl_slist_append(nullptr, "Expect:"),
                                                                            curl_slist_free_all);
  auto all_headers = request.headers;
  all_headers.erase("host");
  all_headers.emplace("content-type", "application/json");
  for (const auto& [name, value] : all_headers) {
    curl_slist_append(headers.get(), fmt::format("{}: {}", name, value).c_str());
  }

  HttpReply reply;
  const curl_write_callback append = [](char* data, size_t, size_t size, void* body) {
    static_cast<std::string*>(body)->append(data, size);
    return size;
  };
  curl_easy_setopt(curl, CURLOPT_URL, (base_url + request.target).c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "127.0.0.1,localhost");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, static_cast<long>(request.method == "HEAD"));
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 300L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  if (const auto code = curl_easy_perform(curl); code != CURLE_OK) return {0, curl_easy_strerror(code)};
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  return reply;
}

}  // namespace tailrace::test
