#include "lib/app/plan/rehearsal.hpp"

#include "lib/base/log_scope.hpp"
#include "lib/engine/stream/admission.hpp"

namespace tailrace::plan {
namespace {

// Passes on what only reads, and lets every change seem to succeed.
class PretendingClient final : public IndexClient {
 public:
  explicit PretendingClient(IndexClient& sink) : sink_{sink} {}

  SinkFlavour identify(const std::stop_token& stop) override { return sink_.identify(stop); }
  std::optional<IndexInfo> find(const std::string& name, const std::stop_token& stop) override {
    return sink_.find(name, stop);
  }
  std::optional<std::vector<IndexInfo>> behind(const std::string& alias, const std::stop_token& stop) override {
    return sink_.behind(alias, stop);
  }
  boost::json::object template_for(const std::string& alias, const std::stop_token& stop) override {
    return sink_.template_for(alias, stop);
  }
  std::string next_generation(const std::string& alias, const std::stop_token& stop) override {
    return sink_.next_generation(alias, stop);
  }
  std::optional<uint64_t> count(const std::string& index, const boost::json::value& query,
                                const std::stop_token& stop) override {
    return sink_.count(index, query, stop);
  }
  std::vector<StoredDocument> get(const std::string& index, const std::vector<DocumentRef>& refs, Content content,
                                  const std::stop_token& stop) override {
    return sink_.get(index, refs, content, stop);
  }
  std::unique_ptr<Listing> list(const std::string& index, Search search) override {
    return sink_.list(index, std::move(search));
  }

  std::optional<IndexInfo> create(NewIndex index, const std::stop_token&) override {
    const bool keeps_indices = sink_.list(index.name, {}) != nullptr;
    if (!keeps_indices) return std::nullopt;
    return IndexInfo{.concrete = index.name, .uuid = "new", .mappings = index.body["mappings"]};
  }
  std::optional<std::string> extend_mapping(const IndexInfo&, const boost::json::object&,
                                            const std::stop_token&) override {
    return std::nullopt;
  }
  IndexInfo mark(IndexInfo index, const std::stop_token&) override {
    index.uuid = "new";
    return index;
  }
  void promote(const IndexInfo&, const std::optional<IndexInfo>&, const std::stop_token&) override {}
  void remove(const std::string&, const std::stop_token&) override {}

 private:
  IndexClient& sink_;
};

}  // namespace

Rehearsal::Rehearsal(const Config& config, const Checkpoint& stored, IndexClient& sink, bool resumes_jobs)
    : registry_{stored.indices, health_},
      jobs_{resumes_jobs ? stored.jobs : std::vector<Job>{}},
      repairs_{config.source.report_only ? Repairs::Policy::reported : Repairs::Policy::made, jobs_, registry_},
      backlogs_{{}, health_, unheard_},
      indices_{IndexManager::Mode::parks,
               config.source.address(),
               std::make_unique<PretendingClient>(sink),
               registry_,
               repairs_,
               backlogs_,
               members_,
               health_} {}

void Rehearsal::admit(const Layout& layout, const Catalog& tables, const std::stop_token& stop) {
  const log::Scope muted{{.is_muted = true}};
  Admission{layout, registry_, indices_, repairs_, jobs_, backlogs_, health_, stop}.follow(
      tables, Receiver::Newcomers::fill, Binding::strict);
  // An index that is unfit for writing is part of the plan. One that could not be looked at leaves it unknown.
  for (const Health::Trouble& trouble : health_.troubles()) {
    if (!trouble.refusal) throw Outage{trouble.subject + ": " + trouble.message};
  }
}

std::vector<Job> Rehearsal::jobs_of(const std::string& target) const {
  std::vector<Job> jobs;
  jobs_.any_of(target, [&](const JobQueue::Entry& entry) {
    jobs.push_back(entry.job);
    return false;
  });
  return jobs;
}

}  // namespace tailrace::plan
