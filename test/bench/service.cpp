// The workloads that watch a running service.
#include <fmt/format.h>
#include <unistd.h>

#include "test/bench/workloads.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::bench {

namespace {

int64_t peak_kib_of(const Process& process) {
  const auto status = read_file(fmt::format("/proc/{}/status", process.pid()));
  return std::stoll(status.substr(status.find("VmHWM:") + 6));
}

double cpu_seconds_of(const Process& process) {
  const auto fields = split(read_file(fmt::format("/proc/{}/stat", process.pid())), ' ');
  return (std::stod(fields.at(13)) + std::stod(fields.at(14))) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// A client that stays connected, so that its start is not timed.
class Writer {
 public:
  explicit Writer(const Sandbox& box)
      : pipe_(popen(fmt::format("'{}'", fmt::join(box.source->client(box.database), "' '")).c_str(), "w"), pclose) {}

  void send(const std::string& statement) const {
    fmt::print(pipe_.get(), "{};\n", statement);
    std::fflush(pipe_.get());
  }

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> pipe_;
};

// From the moment that the write is handed over until a GET finds a document with this text. A miss costs a pause.
double ms_until_readable(const Sandbox& box, const std::string& target, std::string_view text,
                         std::chrono::milliseconds pause, const std::function<void()>& write) {
  return 1000 * seconds_of([&] {
           const auto deadline = std::chrono::steady_clock::now() + kPatience;
           for (write(); !contains(box.search.try_call("GET", target).body, text); std::this_thread::sleep_for(pause))
             require({std::chrono::steady_clock::now() < deadline, target + " never showed its change"});
         });
}

constexpr std::string_view kTimed = R"("note":"timed")";

double ms_of_direct_put(const Sandbox& box, int id) {
  const auto target = fmt::format("/{}/_doc/{}", box.index("direct"), id);
  return ms_until_readable(box, target, kTimed, 0ms, [&] {
    box.search.try_call("PUT", target, fmt::format(R"({{"id":{},"qty":1,{}}})", id, kTimed));
  });
}

double ms_of_insert(const Sandbox& box, const Writer& writer, const std::string& table, int id,
                    std::chrono::milliseconds pause) {
  return ms_until_readable(box, fmt::format("/{}/_doc/{}", box.index(table), id), kTimed, pause,
                           [&] { writer.send(fmt::format("INSERT INTO {} VALUES ({}, 1, 'timed')", table, id)); });
}

double percentile(std::vector<double> times, size_t percent) {
  std::ranges::sort(times);
  return times.at(times.size() * percent / 100);
}

void print_delay(const std::string& work, double ours, const std::string& reference, double direct,
                 const std::string& goal, int64_t peak_kib) {
  print_line(work, fmt::format("{:.1f} ms", ours), fmt::format("{}: {:.1f} ms", reference, direct),
             fmt::format("{:.2f}x", ours / direct), goal, peak_kib);
}

constexpr int kWarmUp = 200;

}  // namespace

void latency(Trial& trial) {
  constexpr int kSamples = 1000;
  constexpr auto kInterval = 20ms;
  const auto& box = trial.box;
  box.begin(kItems);
  auto service = box.start();
  box.sql(add_items(1));
  require(box.converges(service));
  const Writer writer(box);
  std::vector<double> ours;
  std::vector<double> direct;
  auto next = std::chrono::steady_clock::now();
  for (int id = 2; id < 2 + kWarmUp + kSamples; ++id) {
    ours.push_back(ms_of_insert(box, writer, "t", id, 0ms));
    direct.push_back(ms_of_direct_put(box, id));
    std::this_thread::sleep_until(next += kInterval);
  }
  require(box.in_sync());

  for (auto* times : {&ours, &direct}) times->erase(times->begin(), times->begin() + kWarmUp);
  for (const size_t percent : {50U, 99U}) {
    print_delay(fmt::format("Commit to readable, p{}", percent), percentile(ours, percent), "a direct PUT",
                percentile(direct, percent), percent == 50 ? "<=1.5x" : "", peak_kib_of(service));
  }
}

// The changes alternate between the table that is backfilled and another one.
void change_during_backfill(Trial& trial) {
  constexpr auto kInterval = 200ms;
  constexpr auto kPause = 2ms;  // GETs with no pause would take the backfill's CPU.
  const auto& box = trial.box;
  const int rows = trial.rows();
  box.sql(replace_all(kItems, "TABLE t", "TABLE live"));
  box.configure({.rules = box.rule() + box.rule("live")});
  const Writer writer(box);
  std::vector<double> in_same_table;
  std::vector<double> in_other_table;
  int number = 0;
  const auto change = [&] {
    if (++number % 2 == 0) return in_other_table.push_back(ms_of_insert(box, writer, "live", number, kPause));
    const int id = 1 + number * 997 % rows;
    in_same_table.push_back(ms_until_readable(
        box, fmt::format("/{}/_doc/{}", box.index(), id), fmt::format(R"("revision":{}}})", number), kPause,
        [&] { writer.send(fmt::format("UPDATE t SET revision = {} WHERE id = {}", number, id)); }));
  };

  const auto backfill = [&](bool with_changes) {
    auto service = box.start();
    const auto is_done = [&] {
      require({service.running(), service.log()});
      return std::ranges::any_of(split(service.log(), '\n'), [&](const std::string& line) {
        return contains(line, box.index()) && contains(line, ": done in ");
      });
    };
    bool has_begun = false;
    for (auto next = std::chrono::steady_clock::now(); !is_done(); std::this_thread::sleep_for(20ms)) {
      has_begun = has_begun || box.search.try_call("GET", fmt::format("/{}/_doc/1", box.index())).status == 200;
      if (!with_changes || !has_begun || std::chrono::steady_clock::now() < next) continue;
      next = std::chrono::steady_clock::now() + kInterval;
      change();
    }
    trial.note_peak(peak_kib_of(service));
    require(service.stop().ok());
    trial.make_searchable(box.index());
  };
  const auto clear = [&] {
    trial.start_afresh();
    box.search.remove(box.index("live") + "-*");
    box.sql("DELETE FROM live");
  };
  trial.compare("Backfill beside 5 changes a second", rows, {"tailrace", [&] { backfill(true); }, clear},
                {"with no changes", [&] { backfill(false); }, clear}, 0.8);
  require({!in_other_table.empty(), "the backfill was over before the second change; raise --scale"});
  trial.check_index(trial.sample());

  // With no index left, the sink has nothing to merge either.
  clear();
  std::vector<double> direct;
  for (int id = -kWarmUp; id < 300; ++id) {
    if (const double ms = ms_of_direct_put(box, id); id >= 0) direct.push_back(ms);
  }
  for (const auto& [table, times] : {std::pair{"its table", in_same_table}, {"another table", in_other_table}}) {
    print_delay(fmt::format("A change to {} meanwhile, p50", table), percentile(times, 50), "a PUT to the idle sink",
                percentile(direct, 50), "<=15x", trial.peak_kib());
  }
}

void idle(Trial& trial) {
  constexpr auto kWatched = 20s;
  const auto& box = trial.box;
  box.begin(kItems);
  auto service = box.start();
  box.sql(add_items(1));
  require(box.converges(service));
  std::this_thread::sleep_for(5s);

  const auto saved_at = [&] { return fs::last_write_time(box.folder / "state/checkpoint.json"); };
  const auto saved = saved_at();
  const double used = cpu_seconds_of(service);
  std::this_thread::sleep_for(kWatched);
  print_line("Idle service",
             fmt::format("{:.2f}% of a core", 100 * (cpu_seconds_of(service) - used) / kWatched.count()),
             saved_at() == saved ? "(state not written)" : "(state written)", "", "", peak_kib_of(service));
}

}  // namespace tailrace::bench
