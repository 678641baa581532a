#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_to.hpp>

#include "cmd/command.hpp"
#include "lib/app/control/inquiry.hpp"
#include "lib/base/json.hpp"
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/config/sinks.hpp"

namespace tailrace::cmd {
namespace {

constexpr size_t kMostTablesNamed = 3;

double number_at(const boost::json::value& root, std::string_view pointer) {
  return at_path(root, pointer).to_number<double>();
}

std::string count_at(const boost::json::value& root, std::string_view pointer) {
  return with_commas(at_path(root, pointer).to_number<uint64_t>());
}

void print_fact(std::string_view label, const std::string& text) { fmt::print("{:<10}{}\n", label, text); }

std::string describe_service(const boost::json::value& status) {
  auto phase = text_at(status, "/phase");
  if (phase == "stopped") return "not running; `tailrace sync` starts it";
  if (phase == "elsewhere")
    return fmt::format("{} holds the state and cannot be asked; this is its checkpoint", text_at(status, "/owner"));
  return status.at("troubles").as_array().empty() ? phase : phase + ", but held up";
}

void print_index(std::string_view name, const boost::json::value& index) {
  auto tables = value_to<std::vector<std::string>>(index.at("tables"));
  if (tables.size() > kMostTablesNamed + 1) {
    tables[kMostTablesNamed] = fmt::format("and {} more", tables.size() - kMostTablesNamed);
    tables.resize(kMostTablesNamed + 1);
  }
  auto concrete = text_at(index, "/concrete");
  if (!at_path(index, "/members").is_null()) concrete += fmt::format(", a family of {}", count_at(index, "/members"));
  print_fact("Index",
             fmt::format("{}{} from {}", name, concrete.empty() || concrete == name ? "" : " (" + concrete + ")",
                         tables.empty() ? "no table" : fmt::to_string(fmt::join(tables, ", "))));
  for (const auto& cursor : index.at("cursors").as_array()) {
    print_fact("", fmt::format("the next poll of {} reads the rows above {}", text_at(cursor, "/table"),
                               text_at(cursor, "/after")));
  }
  if (number_at(index, "/dead_letters") > 0)
    print_fact("", count_at(index, "/dead_letters") + " refused, which `tailrace dead-letters list` shows");
  if (const auto time = text_at(index, "/proved_at"); !time.empty())
    print_fact("", "proved right by an audit at " + time);
  if (const auto& found = at_path(index, "/audit_differences"); found.is_number() && found != 0)
    print_fact("", count_at(index, "/audit_differences") + " found wrong by audits since the start");
  if (at_path(index, "/paused") == true) print_fact("", "paused until `tailrace resume`");
  if (const auto cause = text_at(index, "/parked"); !cause.empty()) print_fact("", "parked: " + cause);
  for (const auto& problem : index.at("problems").as_array()) print_fact("", text_at(problem, ""));
}

std::string describe_job_state(const boost::json::value& job) {
  std::string progress = text_at(job, "/state");
  if (progress == "failed") {
    progress += ": " + text_at(job, "/failure");
  } else if (progress == "ready") {
    progress = "verified, and kept in step until --swap or --abort";
  } else if (number_at(job, "/rows_per_second") > 0) {
    progress = fmt::format("{} rows, {}", count_at(job, "/rows_done"),
                           describe_progress(number_at(job, "/rows_done"), number_at(job, "/rows_expected"),
                                             number_at(job, "/rows_per_second"), "rows"));
  } else if (number_at(job, "/rows_done") > 0) {
    progress += fmt::format(", {} rows done", count_at(job, "/rows_done"));
  }
  return progress;
}

void print_job(const boost::json::value& job) {
  print_fact("Job", fmt::format("{} of {} ({}): {}", text_at(job, "/kind"), text_at(job, "/index"),
                                text_at(job, "/reason"), describe_job_state(job)));
}

// All indices fall due together, so those that have not begun are only counted.
void print_audits(const boost::json::value& audits) {
  if (!audits.is_array()) return;
  uint64_t waiting = 0;
  for (const auto& audit : audits.as_array()) {
    if (number_at(audit, "/rows_done") == 0) {
      ++waiting;
    } else {
      print_fact("Audit", fmt::format("{}: {}", text_at(audit, "/index"), describe_job_state(audit)));
    }
  }
  if (waiting > 0) print_fact("Audit", with_commas(waiting) + " waiting");
}

void print_errors(std::string_view label, const boost::json::value& errors) {
  for (const auto& error : errors.as_array()) {
    print_fact(label, fmt::format("{} {}: {}", text_at(error, "/since"), text_at(error, "/subject"),
                                  text_at(error, "/message")));
  }
}

void print_status(const boost::json::value& status) {
  print_fact("Service", describe_service(status));
  print_errors("Trouble", status.at("troubles"));
  if (const auto file = text_at(status, "/position/file"); !file.empty())
    print_fact("Position", fmt::format("{}:{}", file, serialize(at_path(status, "/position/offset"))));
  if (const auto gtids = text_at(status, "/position/gtids"); !gtids.empty()) print_fact("GTIDs", gtids);
  if (const auto slot = text_at(status, "/slot/name"); !slot.empty())
    print_fact("Position", fmt::format("{} in the slot {}", text_at(status, "/slot/lsn"), slot));
  if (at_path(status, "/slot/retained_bytes").is_number())
    print_fact("WAL", fmt::format("{:.1f} MiB held back", number_at(status, "/slot/retained_bytes") / (1 << 20)));
  if (!status.at("lag_seconds").is_null()) {
    print_fact("Lag", at_path(status, "/lag_known") == false
                          ? "unknown, as the source is not being read"
                          : fmt::format("{:.1f} s", number_at(status, "/lag_seconds")));
    print_fact("Sent",
               fmt::format("{} written, {} deleted and {} retried since the start", count_at(status, "/totals/written"),
                           count_at(status, "/totals/deleted"), count_at(status, "/totals/retried")));
  }
  if (object_at(status, "/indices").empty()) print_fact("Index", "none has been filled from this state yet");
  for (const auto& [name, index] : object_at(status, "/indices")) print_index(name, index);
  for (const auto& job : status.at("jobs").as_array()) print_job(job);
  print_audits(at_path(status, "/audits"));
  print_errors("Logged", status.at("recent_errors"));
}

void print_whole(const boost::json::value& status) {
  if (at_path(status, "/sinks").is_null()) print_status(status);
  for (const auto& [name, sink] : object_at(status, "/sinks")) {
    fmt::print("[{}]\n", std::string_view{name});
    print_status(sink);
  }
  if (at_path(status, "/reload").is_null()) return;
  const auto error = text_at(status, "/reload/error");
  print_fact("Reload", text_at(status, "/reload/time") + (error.empty() ? " succeeded" : " failed: " + error));
}

// A service that has refused a config can still be asked why.
boost::json::value ask_status(const Common& common, const std::stop_token& stop) {
  const auto [config, mistake] = common.load_for_finding_service();
  auto status = control::status(split_by_sink(config, common.only_sink), stop);
  if (mistake && text_at(status, "/phase") == "stopped") throw SetupError{*mistake};
  if (mistake) log::warning("{}", mistake->what());
  return status;
}

}  // namespace

Command status() {
  const auto json = std::make_shared<bool>();
  return {"status",
          "Show the position, the lag, the jobs and whatever holds them up",
          {"tailrace status", "tailrace status --json | jq .lag_seconds"},
          {{"--json", json.get(), "Print it as JSON"}},
          [json](const Common& common, const std::stop_token& stop) {
            const auto now = ask_status(common, stop);
            if (*json) {
              fmt::print("{}\n", serialize(now));
            } else {
              print_whole(now);
            }
            return Exit::done;
          }};
}

}  // namespace tailrace::cmd
