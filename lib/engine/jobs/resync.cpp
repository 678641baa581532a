// Makes the documents again that an operator has named, by their ids or by a condition on their rows.
#include <fmt/format.h>

#include "lib/engine/jobs/owners.hpp"
#include "lib/engine/jobs/task.hpp"
#include "lib/engine/reader/row_page.hpp"
#include "lib/source/sql_text.hpp"

namespace tailrace {
namespace {

class Resync final : public Task {
 public:
  Resync(JobContext& context, Job job, std::function<void(const Report&)> on_report)
      : Task{context, std::move(job)}, on_report_{std::move(on_report)} {}

  Step step() override {
    if (!job_.values.empty()) {
      take_named_ids();
    } else if (!job_.tables.empty() && report_.problems.empty()) {
      advance([&](const TableName& table) { return take_matching_rows(table); });
    } else if (drain_.done(context_.sink)) {
      report_.checked = job_.rows_done;
      on_report_(report_);
      return Step::done;
    } else {
      return Step::waiting;
    }
    return Step::more;
  }

 private:
  void take_named_ids() {
    const auto end = std::next(job_.values.begin(), static_cast<long>(std::min(job_.values.size(), kMostTuples)));
    std::set<DocumentRef> refs;
    for (const TableName& table : context_.registry.tables_of(job_.target)) {
      for (const Route& route : context_.reader.layout().routes_from(table, job_.target)) {
        const auto& family = route.rule->family;
        const std::string place = family ? family->pattern.anywhere(table) : kAnywhere;
        for (auto id = job_.values.begin(); id != end; ++id) refs.insert({id->at(0), "", place});
      }
    }
    make_again(refs);
    job_.rows_done += static_cast<uint64_t>(std::distance(job_.values.begin(), end));
    job_.values.erase(job_.values.begin(), end);
  }

  TableReader::Page take_matching_rows(const TableName& table) {
    context_.writer.await_stream();
    const auto plans = context_.reader.plans(job_.target, table);
    auto rows = plans.empty() ? std::nullopt : select(plans);
    if (!rows) return {.is_last = true};
    std::set<DocumentRef> refs;
    Buffer scratch;
    for (size_t at = 0; at < rows->size(); ++at) {
      for (const auto& plan : plans)
        refs.insert({std::string{plan->address_of(rows->rows()[at], scratch).id}, "", plan->anywhere()});
    }
    make_again(refs);
    return {.rows = rows->size(), .next = rows->after(rows->size()), .is_last = rows->is_last()};
  }

  // If the server refuses the condition, trying again would not help, so the job ends with the server's reason.
  std::optional<RowPage> select(const TableReader::Plans& plans) {
    const RoutePlan& first = *plans.front();
    Places places = first.key();
    for (const auto& plan : plans) places = union_of(std::move(places), plan->document().id_columns());
    Database& database = context_.reader.database();
    database.set_scope(first.scope());
    const Aliased rows{database, first.table(), database.quote(first.table().name.table)};
    try {
      if (!SqlText{job_.where, database.dialect()}.is_enclosed()) throw SetupError{"it is not one expression", ""};
      return RowPage{database,
                     {first.table(), rows, places, first.key(), fmt::format("({}\n)", job_.where)},
                     job_.cursor,
                     std::min(most_rows(), kMostTuples)};
    } catch (const SetupError& refusal) {
      report_.problems.insert(refusal.cause());
      context_.reader.reset();
      return std::nullopt;
    }
  }

  // An id with no row here may be another writer's, so only a document that is sure to be ours can be deleted.
  void make_again(const std::set<DocumentRef>& refs) {
    Owners owners{context_, job_.target};
    std::map<Deletes, std::set<DocumentRef>> by_deletes;
    for (const DocumentRef& ref : context_.writer.locate(job_.target, refs)) {
      const bool is_ours = owners.of(ref).claim(ref.id) == Ownership::Claim::ours;
      by_deletes[is_ours ? Deletes::proved : Deletes::none].insert(ref);
    }
    for (const auto& [deletes, some] : by_deletes) context_.writer.recheck_located(job_.target, some, deletes);
  }

  const std::function<void(const Report&)> on_report_;
  Drain drain_;
  Report report_;
};

}  // namespace

std::unique_ptr<Task> make_resync(JobContext& context, Job job, std::function<void(const Report&)> on_report) {
  return std::make_unique<Resync>(context, std::move(job), std::move(on_report));
}

}  // namespace tailrace
