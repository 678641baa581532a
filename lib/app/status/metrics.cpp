#include "lib/app/status/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "lib/base/text.hpp"
#include "lib/source/postgres/logical/position.hpp"

namespace tailrace {
namespace {

using prometheus::MetricType;

class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // The samples that follow belong to this metric. A name that ends in _total is that of a counter.
  Exposition& metric(const std::string& name, const std::string& help) {
    const auto known = std::ranges::find(families_, "tailrace_" + name, &prometheus::MetricFamily::name);
    current_ = static_cast<size_t>(known - families_.begin());
    if (known == families_.end())
      families_.push_back(
          {"tailrace_" + name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    return *this;
  }

  // The samples that follow get this label.
  void set_sink(const std::string& name) { sink_ = name; }

  Exposition& sample(auto value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_[current_].metric.emplace_back();
    if (!sink_.empty()) labels.push_back({"sink", sink_});
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return *this;
  }

  std::string text() const { return prometheus::TextSerializer{}.Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
  size_t current_ = 0;
  std::string sink_;
};

void expose_health(const Status& status, Exposition& out) {
  out.metric("ready", "1 while changes can be delivered.").sample(status.ready());
  out.metric("standby", "1 while another process owns the state.").sample(status.phase == Status::Phase::standby);
  out.metric("lag_seconds", "The age of the oldest undelivered change.").sample(status.lag_seconds.value_or(0));
  std::map<std::string, bool> troubled{{"sink", false}, {"source", false}, {"state", false}};
  for (const Health::Trouble& trouble : status.troubles) troubled[printable(trouble.subject)] = true;
  out.metric("trouble", "1 while this is out of order.");
  for (const auto& [subject, is_troubled] : troubled) out.sample(is_troubled, {{"subject", subject}});
}

void expose_delivery(const Status& status, Exposition& out) {
  const SinkFigures& counters = status.figures;
  out.metric("documents_total", "Actions that the sink acknowledged.")
      .sample(counters.written, {{"action", "write"}})
      .sample(counters.deleted, {{"action", "delete"}});
  out.metric("coalesced_total", "Actions that a later one replaced before they were sent.").sample(counters.coalesced);
  out.metric("unchanged_total", "Writes that were not sent, as the index had that very document.")
      .sample(counters.unchanged);
  out.metric("retries_total", "Actions that were sent again.").sample(counters.retried);
  out.metric("bulk_requests_total", "Bulk requests.").sample(counters.requests);
  out.metric("buffered_bytes", "Actions that the sink has not acknowledged.").sample(status.figures.held_bytes);
  out.metric("dirty_documents", "Keys that wait to be read again from the tables.").sample(status.dirty_documents);
  if (const auto retained = status.position.as<postgres::SlotPosition>().retained_bytes)
    out.metric("slot_retained_bytes", "The WAL that the replication slot holds back.").sample(retained->load());
}

void expose_indices(const Status& status, Exposition& out) {
  out.metric("dead_letters", "Documents that the sink refused.");
  for (const auto& [name, state] : status.indices) out.sample(status.dead_letters_in(name), {{"index", name}});
  out.metric("index_problems", "Other ways in which the index is known to differ.");
  for (const auto& [name, state] : status.indices) out.sample(problems_of(name, state).size(), {{"index", name}});
  out.metric("paused", "1 while the writes to the index are held by `tailrace pause`.");
  for (const auto& [name, state] : status.indices) out.sample(is_paused(status.paused, name), {{"index", name}});
}

void expose_audits(const Status& status, Exposition& out) {
  out.metric("audit_differences_total", "Documents that audits have found missing, extra or different.");
  for (const auto& [name, state] : status.indices) out.sample(status.audit_differences_in(name), {{"index", name}});
  out.metric("audit_completed_timestamp_seconds", "When an audit last proved the index right; 0 if none has yet.");
  for (const auto& [name, state] : status.indices) {
    if (state.audit_period_began_at != 0) out.sample(state.proved_at, {{"index", name}});
  }
}

void expose_jobs(const Status& status, Exposition& out) {
  out.metric("jobs", "Unfinished jobs, apart from audits.");
  for (const char* state : {"waiting", "running", "failed", "ready"}) {
    out.sample(std::ranges::count(status.jobs, state, state_of), {{"state", state}});
  }
  // Jobs of one kind on one index are added up, because no two samples may have the same labels.
  const auto expose_sums = [&](auto&& rows_of) {
    std::map<std::pair<std::string, std::string>, uint64_t> sums;
    for (const auto* list : {&status.jobs, &status.audits}) {
      for (const JobQueue::Entry& entry : *list)
        sums[{entry.job.target, std::string{name_of(entry.job.kind)}}] += rows_of(entry);
    }
    for (const auto& [job, rows] : sums) out.sample(rows, {{"index", job.first}, {"kind", job.second}});
  };
  out.metric("job_rows_done", "Rows that unfinished jobs have read.");
  expose_sums([](const JobQueue::Entry& entry) { return entry.job.rows_done; });
  out.metric("job_rows_expected", "The server's estimate of the rows that they read in all.");
  expose_sums([](const JobQueue::Entry& entry) { return entry.rows_expected; });
}

}  // namespace

std::string to_metrics(const Overview& overview) {
  Exposition out;
  out.metric("build_info", "The release.").sample(1, {{"version", TAILRACE_VERSION}});
  for (const auto& [name, status] : overview.sinks) {
    if (overview.sinks.size() > 1) out.set_sink(name);
    expose_health(status, out);
    expose_delivery(status, out);
    expose_indices(status, out);
    expose_audits(status, out);
    expose_jobs(status, out);
  }
  return out.text();
}

}  // namespace tailrace
