#include "lib/app/control/socket.hpp"

#include <future>

#include "lib/base/wait.hpp"
#include "test/catch.hpp"

namespace tailrace::control {
namespace {

namespace fs = std::filesystem;
using boost::json::value;

struct Folder {
  Folder() {
    std::string name = fs::temp_directory_path() / "tailrace-control-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    folder = name;
    socket = folder / "control.sock";
  }
  ~Folder() { remove_all(folder); }

  std::optional<value> ask_for(const value& request, const std::stop_token& stop = {}) const {
    const auto ignore = [](const std::string&, double) {};
    return ask(socket, request, ignore, stop);
  }

  fs::path folder;
  fs::path socket;
};

value echo(const value& request, const ProgressHandler&, const std::stop_token&) { return request; }

}  // namespace

TEST_CASE_METHOD(Folder, "progress comes in order and on the caller's thread, and then a result of any size") {
  const std::string large(4 << 20, 'x');
  const Server server{socket, [&](const value&, const ProgressHandler& progress, const std::stop_token&) {
                        progress("a\nline", 0.25);
                        progress("another", -1);
                        return value(large);
                      }};
  std::vector<std::pair<std::string, double>> told;
  const auto note = [&, caller = std::this_thread::get_id()](const std::string& text, double fraction) {
    if (std::this_thread::get_id() == caller) told.emplace_back(text, fraction);
  };
  const auto result = ask(socket, "go", note, {});
  CHECK((result == value(large)));
  CHECK(told == decltype(told){{"a\nline", 0.25}, {"another", -1}});
}

TEST_CASE_METHOD(Folder, "the socket is private, may have a long path, and goes with its server") {
  socket = folder / std::string(GENERATE(1, 200), 'f') / "control.sock";
  create_directory(socket.parent_path());
  CHECK_FALSE(ask_for("early"));
  {
    const Server server{socket, echo};
    CHECK(fs::status(socket).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(ask_for("hello").value() == "hello");
    fs::create_hard_link(socket, folder / "stale.sock");
  }
  CHECK_FALSE(exists(socket));
  socket = folder / "stale.sock";
  CHECK_FALSE(ask_for("late"));
}

TEST_CASE_METHOD(Folder, "the caller gets the handler's error, with its kind") {
  const Server server{socket, [](const value& request, const ProgressHandler&, const std::stop_token&) -> value {
                        if (request == "mistake") throw SetupError{"cause", "remedy"};
                        throw Outage{"failure"};
                      }};
  CHECK_THROWS_AS(ask_for("mistake"), SetupError);
  CHECK_THROWS_WITH(ask_for("mistake"), "cause; remedy");
  CHECK_THROWS_WITH(ask_for("other"), "failure");
}

TEST_CASE_METHOD(Folder, "a request that is too long is dropped") {
  const Server server{socket, echo};
  CHECK_THROWS_WITH(ask_for(value(std::string(9 << 20, 'x'))), ContainsSubstring("before it was done"));
  CHECK(ask_for("next").value() == "next");
}

TEST_CASE_METHOD(Folder, "a long request holds up no other, and ends with its client or its server") {
  std::promise<void> began;
  std::promise<void> ended;
  std::optional<Server> server;
  server.emplace(socket, [&](const value& request, const ProgressHandler& progress, const std::stop_token& stop) {
    if (request != "long") return request;
    began.set_value();
    try {
      for (;; sleep_for(1ms, stop)) progress("working", -1);
    } catch (const Stopped&) {
      ended.set_value();
      throw;
    }
  });
  std::stop_source stop;
  auto reply = std::async(std::launch::async, [&] { return ask_for("long", stop.get_token()); });
  began.get_future().wait();
  CHECK(ask_for("short").value() == "short");

  SECTION("client") {
    stop.request_stop();
    CHECK_THROWS_AS(reply.get(), Stopped);
  }
  SECTION("server") {
    server.reset();
    CHECK_THROWS_WITH(reply.get(), ContainsSubstring("the running tailrace ended"));
  }
  CHECK(ended.get_future().wait_for(1min) == std::future_status::ready);
  server.reset();
}

TEST_CASE_METHOD(Folder, "a time limit ends the wait for a silent server") {
  const Server server{socket, [](const value& request, const ProgressHandler&, const std::stop_token& stop) {
                        sleep_for(1h, stop);
                        return request;
                      }};
  const TimeLimit distant{1h};
  CHECK_THROWS_AS(ask_for("status", TimeLimit{10ms}.token()), Stopped);
  CHECK_FALSE(distant.token().stop_requested());
}

}  // namespace tailrace::control
