#include "lib/sink/elastic/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <array>
#include <cstdlib>

#include "lib/base/digest.hpp"

namespace tailrace::http {
namespace {

constexpr size_t kLargestResponseBytes = size_t{1} << 30;
constexpr long kConnectSeconds = 10;

template <auto Free>
struct Freed {
  void operator()(auto* pointer) const { Free(pointer); }
};

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

class Pool::Connection {
 public:
  Connection(const SinkConfig& config, size_t number) : config_{config}, node_{number} {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "tailrace/" TAILRACE_VERSION);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Connection::on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &Connection::on_progress);
    set(CURLOPT_XFERINFODATA, this);
    if (!config.ca_file.empty()) set(CURLOPT_CAINFO, config.ca_file.c_str());
    if (config.gzip) set(CURLOPT_ACCEPT_ENCODING, "gzip");
    authenticate();
  }

  CURL* handle() const { return handle_.get(); }

  void prepare(const Request& request) {
    response_ = {};
    error_[0] = '\0';
    moved_bytes_ = -1;
    headers_.reset();
    for (const std::string& line : credentials_) add_header(line);
    add_header("Expect:");
    std::string_view body = request.body;
    if (!body.empty()) add_header(fmt::format("Content-Type: {}", request.content_type));
    if (!body.empty() && config_.gzip) {
      body = compress(body);
      add_header("Content-Encoding: gzip");
    }
    if (!config_.aws_region.empty()) add_header("x-amz-content-sha256: " + sha256_hex(body));

    if (body.empty() && request.method == std::string_view{"GET"}) {
      set(CURLOPT_POSTFIELDS, nullptr);
      set(CURLOPT_HTTPGET, 1L);
    } else {
      if (body.empty()) add_header("Content-Type: application/json");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, request.method);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_URL, (node() + request.path).c_str());
  }

  Response finish(CURLcode code) {
    using enum Response::Failure;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &response_.status);
    if (code == CURLE_ABORTED_BY_CALLBACK) {
      response_ = {0, fmt::format("{} was silent for {:.0f} s", node(), in_seconds(config_.timeout)), silence};
    } else if (code != CURLE_OK) {
      response_ = {0, fmt::format("{}: {}", node(), error_[0] != '\0' ? error_.data() : curl_easy_strerror(code)),
                   code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ? certificate : network};
    }
    if (code == CURLE_SSL_CONNECT_ERROR) response_.body += "; if it has no TLS, write http://";
    if (response_.status == 0 || response_.status >= 500) ++node_;
    return std::move(response_);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(handle(), option, value); }
  void add_header(const std::string& line) { headers_.reset(curl_slist_append(headers_.release(), line.c_str())); }
  const std::string& node() const { return config_.nodes[node_ % config_.nodes.size()]; }

  void authenticate() {
    if (!config_.aws_region.empty()) {
      const auto key = environment("AWS_ACCESS_KEY_ID");
      const auto secret = environment("AWS_SECRET_ACCESS_KEY");
      if (key.empty() || secret.empty()) {
        throw SetupError{"sink.aws_region is set, but there are no AWS credentials",
                         "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
      }
      set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:{}", config_.aws_region, config_.aws_service).c_str());
      set(CURLOPT_USERNAME, key.c_str());
      set(CURLOPT_PASSWORD, secret.c_str());
      if (const auto token = environment("AWS_SESSION_TOKEN"); !token.empty()) {
        credentials_.push_back("x-amz-security-token: " + token);
      }
    } else if (!config_.api_key.empty()) {
      credentials_.push_back("Authorization: ApiKey " + config_.api_key);
    } else if (!config_.user.empty()) {
      set(CURLOPT_USERNAME, config_.user.c_str());
      set(CURLOPT_PASSWORD, config_.password.c_str());
    }
  }

  std::string_view compress(std::string_view body) {
    if (!compressor_) compressor_.reset(libdeflate_alloc_compressor(1));
    compressed_.resize(libdeflate_gzip_compress_bound(compressor_.get(), body.size()));
    return {compressed_.data(), libdeflate_gzip_compress(compressor_.get(), body.data(), body.size(),
                                                         compressed_.data(), compressed_.size())};
  }

  static size_t on_data(char* data, size_t /*size*/, size_t count, void* self) {
    std::string& body = static_cast<Connection*>(self)->response_.body;
    if (body.size() + count > kLargestResponseBytes) return 0;
    body.append(data, count);
    return count;
  }

  // The time-out limits silence, not the whole request, because a large request on a slow link may take long.
  static int on_progress(void* pointer, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
    Connection& self = *static_cast<Connection*>(pointer);
    if (std::exchange(self.moved_bytes_, received + sent) != received + sent) self.last_movement_ = Clock::now();
    return Clock::now() - self.last_movement_ > self.config_.timeout ? 1 : 0;
  }

  const SinkConfig& config_;
  size_t node_;
  std::unique_ptr<CURL, Freed<curl_easy_cleanup>> handle_{curl_easy_init()};
  std::unique_ptr<curl_slist, Freed<curl_slist_free_all>> headers_;
  std::unique_ptr<libdeflate_compressor, Freed<libdeflate_free_compressor>> compressor_;
  std::vector<std::string> credentials_;
  std::string compressed_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  curl_off_t moved_bytes_ = -1;
  Clock::time_point last_movement_;
  Response response_;
};

Pool::Pool(const SinkConfig& config, size_t connections) {
  [[maybe_unused]] static const auto initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  for (size_t number = 0; number < connections; ++number) {
    connections_.push_back(std::make_unique<Connection>(config, number));
  }
  multi_ = curl_multi_init();
}

Pool::~Pool() {
  for (size_t number = 0; number < connections_.size(); ++number) cancel(number);
  curl_multi_cleanup(multi_);
}

void Pool::start(size_t connection, const Request& request) {
  connections_[connection]->prepare(request);
  curl_multi_add_handle(multi_, connections_[connection]->handle());
}

void Pool::cancel(size_t connection) { curl_multi_remove_handle(multi_, connections_[connection]->handle()); }

void Pool::wake() { curl_multi_wakeup(multi_); }

std::vector<std::pair<size_t, Response>> Pool::wait(Clock::duration longest) {
  int count = 0;
  curl_multi_poll(multi_, nullptr, 0, static_cast<int>(ceil<std::chrono::milliseconds>(longest).count()), nullptr);
  curl_multi_perform(multi_, &count);
  std::vector<std::pair<size_t, Response>> ended;
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    const auto found = std::ranges::find(connections_, message->easy_handle, &Connection::handle);
    ended.emplace_back(found - connections_.begin(), (*found)->finish(message->data.result));
    cancel(ended.back().first);
  }
  return ended;
}

}  // namespace tailrace::http
