#include "test/bench/trial.hpp"

#include <fmt/format.h>

#include <atomic>
#include <fstream>
#include <future>
#include <set>

#include "test/harness/bulk.hpp"

namespace tailrace::bench {
namespace {

constexpr auto kRow = "| {:<42} | {:>17} | {:<42} | {:>7} | {:>7} | {:>8} |\n";
constexpr size_t kReplayBodyBytes = 4 << 20;
constexpr int kReplayConnections = 2;

// Calls `visit` with both lines of each action. The workloads delete nothing.
void for_each_action(const fs::path& file, const std::function<void(const std::string&, const std::string&)>& visit) {
  std::ifstream lines(file);
  for (std::string action, source; std::getline(lines, action) && std::getline(lines, source);) visit(action, source);
}

std::string id_in(const std::string& action) {
  constexpr std::string_view kKey = R"("_id":")";
  const auto start = action.find(kKey) + kKey.size();
  return action.substr(start, action.find('"', start) - start);
}

// Each reply must hold the text `success`.
void send_all(const std::string& url, const std::vector<HttpRequest>& requests, std::string_view success) {
  std::atomic<size_t> next = 0;
  const auto send = [&] {
    for (size_t at = 0; (at = next++) < requests.size();) {
      const auto reply = send_http(url, requests[at]);
      require({contains(reply.body, success), "the replay was refused: " + reply.body});
    }
  };
  std::vector<std::future<void>> connections(kReplayConnections);
  for (auto& connection : connections) connection = std::async(std::launch::async, send);
  for (auto& connection : connections) connection.get();
}

}  // namespace

void print_heading() {
  fmt::print(kRow, "Work", "tailrace", "Reference", "Ratio", "Goal", "Peak MiB");
  fmt::print("|{0:-<44}|{0:-<18}:|{0:-<44}|{0:-<8}:|{0:-<8}:|{0:-<9}:|\n", "");
}

void print_line(const std::string& work, const std::string& ours, const std::string& reference,
                const std::string& ratio, const std::string& goal, int64_t peak_kib) {
  fmt::print(kRow, work, ours, reference, ratio, goal, peak_kib / 1024);
  std::fflush(stdout);
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void require(const Verdict& verdict) {
  if (!verdict) throw std::runtime_error(verdict.detail);
}

void Trial::start_afresh() const {
  box.search.remove(box.index() + "-*");
  fs::remove_all(box.folder / "state");
}

void Trial::tidy() const {
  box.search.remove(box.index("twin") + '*');
  box.configure();
}

void Trial::mark(const Settings& settings) {
  box.sql("FLUSH BINARY LOGS");
  box.configure(settings);
  mark_ = box.mysql().position();
  require(box.run(from_mark()).ok());
}

Contender Trial::tailrace(const Arguments& arguments) {
  return {"tailrace", [this, arguments] {
            const Launch measured{.output = "/dev/null", .prefix = {"time", "--format=%M", "--output=peak"}};
            require(box.start(arguments, measured).wait(1h).ok());
            note_peak(std::stoll(read_file(box.folder / "peak")));
          }};
}

// It is timed on both sides, or one that leaves the sink more to do afterwards would look faster.
void Trial::make_searchable(const std::string& index) const { box.search.call("POST", '/' + index + "/_refresh"); }

Contender Trial::tailrace_afresh(const Arguments& arguments) {
  auto contender = tailrace(arguments);
  contender.work = [this, fill = contender.work] {
    fill();
    make_searchable(box.index());
  };
  contender.prepare = [this] { start_afresh(); };
  return contender;
}

Contender Trial::mysqlbinlog() const {
  const auto command =
      box.mysql().tool("mysqlbinlog") + Arguments{"--read-from-remote-server", "--to-last-log", "-vv",
                                                  "--base64-output=DECODE-ROWS", split(mark_, ':').at(0)};
  return {"mysqlbinlog -vv", [command] { output_of(command, {.output = "/dev/null"}); }};
}

Contender Trial::replay() const {
  const auto twin = box.index("twin");
  const HttpRequest empty{"POST", "/_bulk?filter_path=errors"};
  auto bulks = std::make_shared<std::vector<HttpRequest>>(1, empty);
  std::set<std::string> indices;
  for_each_action(box.folder / "bulk", [&](const std::string& action, const std::string& source) {
    if (bulks->back().body.size() > kReplayBodyBytes) bulks->push_back(empty);
    const auto& index = *indices.insert(twin + split(action, '"').at(5).substr(box.index().size())).first;
    // With no version, a body that overtakes another is still written, as it is in a plain loader.
    bulks->back().body +=
        fmt::format("{{\"index\":{{\"_index\":\"{}\",\"_id\":\"{}\"}}}}\n{}\n", index, id_in(action), source);
  });
  const auto mapping =
      box.search.call("GET", '/' + box.search.indices(box.index()).at(0) + "/_mapping").items.at(0).dump();
  std::vector<HttpRequest> creations;
  creations.reserve(indices.size());
  for (const std::string& index : indices) creations.push_back({"PUT", '/' + index, mapping});
  return {"ready-made bodies",
          [this, twin, creations, bulks] {
            send_all(box.search.url(), creations, R"("acknowledged":true)");
            send_all(box.search.url(), *bulks, R"({"errors":false})");
            make_searchable(twin + '*');
          },
          [this, twin] { box.search.remove(twin + '*'); }};
}

void Trial::check_dry_run(const Arguments& arguments, int changes, const Documents& want) const {
  require(box.start(arguments + Arguments{"--dry-run"}, {.output = box.folder / "bulk"}).wait(1h).ok());
  std::set<std::string> ids;
  for (const auto& document : want) ids.insert(document.id);
  int printed = 0;
  std::string sampled;
  for_each_action(box.folder / "bulk", [&](const std::string& action, const std::string& source) {
    ++printed;
    if (ids.contains(id_in(action))) sampled += fmt::format("{}\n{}\n", action, source);
  });
  require({printed == changes, fmt::format("the dry run printed {} of {} changes", printed, changes)});
  require(same_documents(want, apply_bulk(sampled)));
}

void Trial::check_index(const Documents& sample) const {
  const auto indexed = box.search.count(box.index());
  require({indexed == rows(), fmt::format("the index holds {} of {} rows", indexed, rows())});
  std::vector<std::string> ids(sample.size());
  std::ranges::transform(sample, ids.begin(), &Document::id);
  const auto query = fmt::format(R"({{"ids":{{"values":["{}"]}}}})", fmt::join(ids, R"(",")"));
  require(same_documents(sample, box.search.documents(box.index(), query)));
}

void Trial::compare(const std::string& work, int rows, const Contender& ours, const Contender& reference, double goal) {
  const auto rate = [rows](const Contender& contender) {
    contender.prepare();
    return rows / seconds_of(contender.work);
  };
  double our_rate = 0;
  double reference_rate = 0;
  peak_kib_ = 0;
  for (int round = 0; round < options_.rounds; ++round) {
    // The reference may be tailrace too, and its memory does not count.
    const int64_t our_peak_kib = peak_kib_;
    reference_rate = std::max(reference_rate, rate(reference));
    peak_kib_ = our_peak_kib;
    our_rate = std::max(our_rate, rate(ours));
  }
  print_line(fmt::format("{} ({}k)", work, rows / 1000), fmt::format("{:.0f} rows/s", our_rate),
             fmt::format("{}: {:.0f} rows/s", reference.name, reference_rate),
             fmt::format("{:.2f}x", our_rate / reference_rate), goal > 0 ? fmt::format(">={}x", goal) : "", peak_kib_);
}

}  // namespace tailrace::bench
