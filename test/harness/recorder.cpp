#include "test/harness/recorder.hpp"

#include <fmt/core.h>

#include <random>
#include <set>

#include "test/harness/process.hpp"

namespace tailrace::test {
namespace {

std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

// The names of the members in JSON text, each once.
std::string member_names(std::string_view json) {
  std::set<std::string_view> names;
  for (size_t end = json.find("\":"); end != json.npos; end = json.find("\":", end + 1)) {
    const size_t start = json.rfind('"', end - 1) + 1;
    names.insert(json.substr(start, end + 1 - start));
  }
  std::string text;
  for (const auto name : names) text += name;
  return text;
}

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string json_string(std::string_view text) { return Json{Json::Kind::string, std::string(text)}.dump(); }

}  // namespace

Recorder::Recorder(const fs::path& folder) {
  fs::create_directories(folder);
  file_.open(folder / fmt::format("{:08x}.ndjson", std::random_device{}()));
  if (!file_) throw std::runtime_error("cannot record requests in " + folder.string());
}

void Recorder::add(const HttpRequest& request, int status) {
  const std::string address = request.method + without_digits(request.target) + (status == 400 ? "!" : " ");
  if (request.headers.contains("content-encoding") || contains(request.target, "/_doc/")) {
    add_once(request, status, address, "");
  } else if (contains(request.target, "/_mget")) {
    add_once(request, status, address + member_names(request.body), request.body);
  } else if (!contains(request.target, "/_bulk")) {
    add_once(request, status, address + without_digits(request.body), request.body);
  } else {
    // Each action counts as a request. What follows an update is part of the API, and any other document is not.
    for (std::string_view rest = request.body; !rest.empty();) {
      const auto action = take_line(rest);
      const auto document = action.starts_with(R"({"delete")") ? "" : take_line(rest);
      const size_t size = action.size() + (action.starts_with(R"({"update")") ? document.size() : 0);
      add_once(request, status, address + member_names(action), {action.data(), size});
    }
  }
}

void Recorder::add_once(const HttpRequest& request, int status, const std::string& shape, std::string_view body) {
  const std::scoped_lock lock(mutex_);
  if (!seen_.insert(shape).second) return;
  file_ << fmt::format(R"({{"method":"{}","target":{},"status":{},"body":{}}})", request.method,
                       json_string(request.target), status, json_string(body))
        << std::endl;
}

Verdict follow_the_api(const fs::path& folder, const std::vector<std::string>& options) {
  return run(Arguments{kPython, TAILRACE_SOURCE_DIR "/test/checkers/api.py"} + options + Arguments{folder}).ok();
}

}  // namespace tailrace::test
