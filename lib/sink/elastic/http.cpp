#include "lib/sink/elastic/http.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <array>
#include <boost/json/parse.hpp>

#include "lib/base/json.hpp"
#include "lib/sink/elastic/aws_signature.hpp"
#include "lib/sink/elastic/curl.hpp"
#include "lib/sink/elastic/pinning.hpp"

namespace tailrace::http {
namespace {

constexpr long kConnectSeconds = 10;
constexpr auto kCredentialsCheckEvery = 5ms;

Response mistaken(Response::Failure failure, const SetupError& mistake) {
  return {0, mistake.what(), failure, mistake};
}

// A node has no UUID until it has joined its cluster.
std::string cluster_uuid_in(const Response& response) {
  boost::json::error_code ignored;
  const auto uuid = text_at(boost::json::parse(response.body, ignored), "/cluster_uuid");
  return uuid == "_na_" ? "" : uuid;
}

}  // namespace

// One request may take several transfers: the node is first asked for its cluster, and refused credentials are renewed.
class Pool::Connection {
 public:
  Connection(Cluster& cluster, size_t number)
      : cluster_{cluster}, node_{number % std::max<size_t>(config_.nodes.size(), 1)} {
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    set(CURLOPT_BUFFERSIZE, 256L << 10);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Connection::on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &Connection::on_progress);
    set(CURLOPT_XFERINFODATA, this);
    if (!config_.ca_file.empty()) set(CURLOPT_CAINFO, config_.ca_file.c_str());
    if (!config_.ca_fingerprint.empty()) pin_authority(handle(), config_.ca_fingerprint);
    if (config_.gzip) set(CURLOPT_ACCEPT_ENCODING, "gzip");
  }

  CURL* handle() const { return handle_.get(); }

  void start(const Request& request) {
    request_ = request;
    started_ = Clock::now();
    has_renewed_ = is_admitted_ = false;
    is_waiting = true;
  }

  // Sets the handle up for the next transfer. Returns false while there are no credentials, and throws if none come.
  bool prepare() {
    credentials_ = cluster_.keychain.get(started_);
    if (!credentials_) return false;
    is_admitted_ = is_admitted_ || cluster_.is_admitted(node_);
    set_up(is_admitted_ ? request_ : Request{"GET", "/"});
    return true;
  }

  // Returns nothing if the request needs another transfer.
  std::optional<Response> finish(CURLcode code) {
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &response_.status);
    if (code != CURLE_OK) response_ = failure_of(code);
    has_answered_ = has_answered_ || code == CURLE_OK;
    if (refuses_credentials() && !std::exchange(has_renewed_, true) && cluster_.keychain.discard(credentials_))
      return std::nullopt;
    if (code != CURLE_OK && config_.password_command.is_set()) cluster_.keychain.renew();
    // A role may lack the privilege to ask for the cluster.
    if (!is_admitted_ && (response_.status == 200 || response_.status == 403 || response_.status == 404)) {
      const auto stranger = cluster_.admit(node_, cluster_uuid_in(response_));
      is_admitted_ = !stranger;
      if (is_admitted_) return std::nullopt;
      response_ = mistaken(Response::Failure::other_cluster, *stranger);
    }
    if (response_.status == 0 || response_.status >= 500) {
      cluster_.doubt(node_);
      node_ = (node_ + 1) % config_.nodes.size();
    }
    return std::move(response_);
  }

  bool is_waiting = false;  // For prepare().

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(handle(), option, value); }
  void add_header(const std::string& line) { headers_.reset(curl_slist_append(headers_.release(), line.c_str())); }
  const std::string& node() const { return config_.nodes[node_]; }

  void set_up(const Request& request) {
    response_ = {};
    error_[0] = '\0';
    moved_bytes_ = -1;
    headers_.reset();
    add_header("Expect:");
    std::string_view body = request.body;
    if (!body.empty()) add_header(fmt::format("Content-Type: {}", request.content_type));
    if (!body.empty() && config_.gzip) {
      body = compress(body);
      add_header("Content-Encoding: gzip");
    }
    const std::string url = node() + request.path;
    authenticate(request.method, url, body);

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
    set(CURLOPT_URL, url.c_str());
  }

  void authenticate(const char* method, const std::string& url, std::string_view body) {
    if (!config_.aws_region.empty()) {
      for (const std::string& line : aws::sign(config_, *credentials_, method, url, body)) add_header(line);
    } else if (!config_.api_key.empty()) {
      add_header("Authorization: ApiKey " + config_.api_key);
    } else if (!credentials_->name.empty()) {
      set(CURLOPT_USERNAME, credentials_->name.c_str());
      set(CURLOPT_PASSWORD, credentials_->secret.c_str());
    }
  }

  // Amazon gives status 403 both for a stale key and for a missing privilege, and may not say which it is.
  bool refuses_credentials() const {
    return response_.status == 401 || (response_.status == 403 && !config_.aws_region.empty() &&
                                       response_.body.find("security_exception") == std::string::npos);
  }

  Response failure_of(CURLcode code) const {
    using enum Response::Failure;
    if (code == CURLE_ABORTED_BY_CALLBACK)
      return {0, fmt::format("{} was silent for {:.0f} s", node(), in_seconds(config_.timeout)), silence};
    if (code == CURLE_WRITE_ERROR) return {0, fmt::format("{} sent too large an answer", node()), too_large};
    auto text = fmt::format("{}: {}", node(), error_[0] != '\0' ? error_.data() : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      const char* const remedy =
          config_.ca_fingerprint.empty()
              ? "set sink.ca_file or sink.ca_fingerprint to the CA that signed it, and use a host name that it holds"
              : "see that it sends a CA that has sink.ca_fingerprint, or else set sink.ca_file, and use a host name "
                "that it holds";
      return mistaken(certificate, {"the sink's certificate is refused: " + text, remedy});
    }
    if (code == CURLE_SSL_CONNECT_ERROR) text += "; if it has no TLS, write http://";
    // A server that expects TLS hangs up, or answers with an alert that is not HTTP.
    const bool is_cut = code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_UNSUPPORTED_PROTOCOL;
    if (is_cut && !has_answered_ && node().starts_with("http:"))
      text += "; if it expects TLS, as Elasticsearch does from version 8, write https://";
    return {0, std::move(text), network};
  }

  std::string_view compress(std::string_view body) {
    if (!compressor_) compressor_.reset(libdeflate_alloc_compressor(1));
    compressed_.resize(libdeflate_gzip_compress_bound(compressor_.get(), body.size()));
    return {compressed_.data(), libdeflate_gzip_compress(compressor_.get(), body.data(), body.size(),
                                                         compressed_.data(), compressed_.size())};
  }

  // With room for a parser's padding.
  size_t expected_bytes() const {
    curl_off_t length = 0;
    curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return std::min(static_cast<size_t>(std::max<curl_off_t>(length, 0)), request_.largest_response_bytes) + 64;
  }

  static size_t on_data(char* data, size_t /*size*/, size_t count, void* self) {
    Connection& connection = *static_cast<Connection*>(self);
    std::string& body = connection.response_.body;
    if (body.size() + count > connection.request_.largest_response_bytes) return 0;
    if (body.empty()) body.reserve(connection.expected_bytes());
    body.append(data, count);
    return count;
  }

  // The time-out limits silence, not the whole request, because a large request on a slow link may take long.
  static int on_progress(void* pointer, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
    Connection& self = *static_cast<Connection*>(pointer);
    if (std::exchange(self.moved_bytes_, received + sent) != received + sent) self.last_movement_ = Clock::now();
    return Clock::now() - self.last_movement_ > self.config_.timeout ? 1 : 0;
  }

  Cluster& cluster_;
  const SinkConfig& config_ = cluster_.config;
  size_t node_;
  bool has_answered_ = false;

  Request request_;
  Clock::time_point started_;
  bool is_admitted_ = false;
  bool has_renewed_ = false;
  Keychain::Held credentials_;

  Curl handle_ = new_curl();
  CurlHeaders headers_;
  std::unique_ptr<libdeflate_compressor, Freed<libdeflate_free_compressor>> compressor_;
  std::string compressed_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  curl_off_t moved_bytes_ = -1;
  Clock::time_point last_movement_;
  Response response_;
};

Pool::Pool(Cluster& cluster, size_t connections) {
  for (size_t number = 0; number < connections; ++number) {
    connections_.push_back(std::make_unique<Connection>(cluster, number));
  }
  multi_ = curl_multi_init();
}

Pool::~Pool() {
  for (size_t number = 0; number < connections_.size(); ++number) cancel(number);
  curl_multi_cleanup(multi_);
}

void Pool::start(size_t connection, const Request& request) { connections_[connection]->start(request); }

void Pool::cancel(size_t connection) {
  connections_[connection]->is_waiting = false;
  curl_multi_remove_handle(multi_, connections_[connection]->handle());
}

void Pool::wake() { curl_multi_wakeup(multi_); }

// Returns false if a request still waits for credentials.
bool Pool::send_waiting(std::vector<std::pair<size_t, Response>>& ended) {
  for (size_t number = 0; number < connections_.size(); ++number) {
    Connection& connection = *connections_[number];
    try {
      if (!connection.is_waiting || !connection.prepare()) continue;
      curl_multi_add_handle(multi_, connection.handle());
    } catch (const SetupError& mistake) {
      ended.emplace_back(number, mistaken(Response::Failure::credentials, mistake));
    } catch (const Outage& outage) {
      ended.emplace_back(number, Response{0, outage.what(), Response::Failure::credentials});
    }
    connection.is_waiting = false;
  }
  return std::ranges::none_of(connections_, [](const auto& connection) { return connection->is_waiting; });
}

std::vector<std::pair<size_t, Response>> Pool::wait(Clock::duration longest) {
  std::vector<std::pair<size_t, Response>> ended;
  if (!send_waiting(ended)) longest = std::min<Clock::duration>(longest, kCredentialsCheckEvery);
  if (!ended.empty()) longest = 0s;
  int count = 0;
  curl_multi_poll(multi_, nullptr, 0, static_cast<int>(ceil<std::chrono::milliseconds>(longest).count()), nullptr);
  curl_multi_perform(multi_, &count);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    const auto found = std::ranges::find(connections_, message->easy_handle, &Connection::handle);
    const size_t number = found - connections_.begin();
    auto response = (*found)->finish(message->data.result);
    cancel(number);
    (*found)->is_waiting = !response;
    if (response) ended.emplace_back(number, std::move(*response));
  }
  return ended;
}

}  // namespace tailrace::http
