#include "lib/source/mysql/connection.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "lib/source/mysql/read_ahead.hpp"
#include "protocol/mysql/framing.hpp"
#include "protocol/mysql/packets.hpp"
#include "test/catch.hpp"
#include "test/unit/mysql/recorded.hpp"

namespace tailrace::mysql {
namespace {

using namespace recorded;

// Plays the server's part of some exchanges to one client on loopback.
class ScriptedServer {
 public:
  enum class Then { stay_silent, hang_up };

  explicit ScriptedServer(const std::vector<Conversation>& exchanges, Then then = Then::stay_silent) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(listen(listener_, 1) == 0);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    source.port = ntohs(address.sin_port);
    thread_ = std::thread{[this, exchanges, then] {
      const int client = accept(listener_, nullptr, nullptr);
      for (const auto& exchange : exchanges) play(client, exchange);
      for (char byte = 0; then == Then::stay_silent && recv(client, &byte, 1, 0) > 0;) {
      }
      close(client);
    }};
  }
  ~ScriptedServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  SourceConfig source{.host = "127.0.0.1", .user = "c", .password = kPassword, .tls = TlsMode::disabled};

 private:
  static void play(int client, const Conversation& exchange) {
    Framer framer;
    for (const auto& packet : exchange) {
      auto frame = framer.frame_reply(packet.payload);
      packet.from_server ? send(client, frame.data(), frame.size(), MSG_NOSIGNAL)
                         : recv(client, frame.data(), frame.size(), MSG_WAITALL);
    }
  }

  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::thread thread_;
};

Packet error(uint16_t code) { return {true, '\xff' + little_endian(code, 2) + "#HY000no"}; }

const std::string kSql = kSelect[0].payload.substr(1);

// A dump that the server has not ended.
Conversation dump_of(const std::vector<std::string>& events) {
  Conversation dump{{false, dump_command(7, "b.1", 4, true)}};
  for (const std::string& event : events) dump.push_back({true, '\0' + event});
  return dump;
}

}  // namespace

TEST_CASE("a connection outlives a refused query") {
  ScriptedServer server{{kCachingSha2, kSessionSetUp, {kSelect[0], error(1146)}, kSelect}};
  Connection connection{server.source, {}};
  CHECK(connection.version() == 80402);
  CHECK_THROWS_MATCHES(
      connection.query(kSql), ServerError,
      Catch::Matchers::Predicate<ServerError>([](const auto& refusal) { return refusal.code == 1146; }));
  CHECK(connection.query(kSql) == Rows{{"1", std::nullopt, "", "1.50", "é"}, {"2", std::nullopt, "", "1.50", "é"}});
}

TEST_CASE("a connection left inside a result never mistakes its rest for the next") {
  ScriptedServer server{{kCachingSha2, kSessionSetUp, kSelect}};
  Connection connection{server.source, {}};
  CHECK_THROWS_AS(connection.query(kSql, [](Row) { throw std::range_error{"enough"}; }), std::range_error);
  CHECK_THROWS_AS(connection.query(kSql), Outage);
}

TEST_CASE("rows come on the caller's thread, which may use another connection meanwhile") {
  ScriptedServer first{{kCachingSha2, kSessionSetUp, kSelect}};
  ScriptedServer second{{kCachingSha2, kSessionSetUp, kSelect, kSelect}};
  Connection other{second.source, {}};
  size_t rows = 0;
  Connection{first.source, {}}.query(kSql, [&, caller = std::this_thread::get_id()](Row) {
    if (std::this_thread::get_id() == caller) rows += other.query(kSql).size();
  });
  CHECK(rows == 4);
}

TEST_CASE("a hang-up at any step is an outage") {
  std::vector<Conversation> exchanges{kCachingSha2, kSessionSetUp, kSelect};
  while (!exchanges.empty()) {
    exchanges.back().pop_back();
    ScriptedServer server{exchanges, ScriptedServer::Then::hang_up};
    CHECK_THROWS_AS(Connection(server.source, {}).query(kSql), Outage);
    if (exchanges.back().empty()) exchanges.pop_back();
  }
}

TEST_CASE("a busy server is an outage, and a refused account a mistake") {
  ScriptedServer busy{{{error(1040)}}};
  CHECK_THROWS_AS(Connection(busy.source, {}), Outage);

  ScriptedServer closing{{kCachingSha2, kSessionSetUp, {kSelect[0], error(1053)}}};
  CHECK_THROWS_AS(Connection(closing.source, {}).query(kSql), Outage);

  ScriptedServer denying{{kDenied}};
  CHECK_THROWS_MATCHES(Connection(denying.source, {}), SetupError,
                       Catch::Matchers::Predicate<SetupError>([&](const auto& refusal) {
                         return refusal.cause().starts_with(denying.source.address() + " refused the user \"c\"");
                       }));
}

TEST_CASE("TLS is left out only where the mode allows") {
  auto without_tls = kEd25519;
  auto& greeting = without_tls[0].payload;
  greeting[greeting.find("\xfe\xff") + 1] = '\xf7';

  ScriptedServer refused{{without_tls}};
  refused.source.tls = GENERATE(TlsMode::required, TlsMode::verify_ca, TlsMode::verify_identity);
  CHECK_THROWS_WITH(Connection(refused.source, {}), ContainsSubstring("does not offer TLS"));

  ScriptedServer accepted{{without_tls, kSessionSetUp}};
  accepted.source.user = "ed";
  accepted.source.tls = TlsMode::preferred;
  CHECK_FALSE(Connection(accepted.source, {}).encrypted());
}

TEST_CASE("a wait on a silent server ends at the time-out, or on request") {
  ScriptedServer server{{kCachingSha2, kSessionSetUp}};
  std::stop_source stop;
  ReadAhead events{server.source, stop.get_token()};
  Connection& connection = events.connection();
  SECTION("time-out") {
    connection.set_timeout(std::chrono::milliseconds{1});
    CHECK_THROWS_AS(connection.query(kSql), Timeout);
  }
  SECTION("request") {
    connection.set_timeout(std::chrono::hours{1});
    connection.dump(7, "", 4, true);
    const std::jthread stopper{[&] { stop.request_stop(); }};
    CHECK_THROWS_AS(events.next_event(), Stopped);
  }
}

TEST_CASE("a dump gives its events, and then its end") {
  const Conversation dump{
      {false, dump_command(7, "b.1", 4, false)}, server("006162"), server("00fe"), server("fe00000200")};
  ScriptedServer source{{kCachingSha2, kSessionSetUp, dump}};
  ReadAhead events{source.source, {}};
  events.connection().dump(7, "b.1", 4, false);
  CHECK_FALSE(events.event_buffered());
  CHECK(events.next_event() == "ab");
  CHECK(events.next_event() == "\xfe");
  CHECK_FALSE(events.next_event());
}

TEST_CASE("a dump's failure comes after the events before it") {
  auto dump = dump_of({"a", "b"});
  dump.push_back(error(1236));
  ScriptedServer source{{kCachingSha2, kSessionSetUp, dump}};
  ReadAhead events{source.source, {}};
  events.connection().dump(7, "b.1", 4, true);
  CHECK(events.next_event() == "a");
  CHECK(events.next_event() == "b");
  CHECK_THROWS_AS(events.next_event(), ServerError);
}

TEST_CASE("a dump that is far ahead of its reader holds up no query, loses nothing, and can be left") {
  std::vector<std::string> sent;
  for (char letter = 'a'; letter <= 'z'; ++letter) sent.emplace_back(500'000, letter);
  ScriptedServer source{{kCachingSha2, kSessionSetUp, dump_of(sent)}};
  ReadAhead events{source.source, {}};
  events.connection().dump(7, "b.1", 4, true);
  CHECK((events.next_event() == sent[0]));

  ScriptedServer other{{kCachingSha2, kSessionSetUp, kSelect}};
  CHECK(Connection(other.source, {}).query(kSql).size() == 2);

  const size_t wanted = GENERATE(1, 26);
  for (size_t i = 1; i < wanted; ++i) CHECK((events.next_event() == sent[i]));
}

}  // namespace tailrace::mysql
