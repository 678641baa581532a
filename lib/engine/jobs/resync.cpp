// Makes the documents again that an operator has named, by their ids or by a condition on their rows.
#include <fmt/format.h>

#include "lib/engine/jobs/attempt.hpp"
#include "lib/engine/jobs/owners.hpp"
#include "lib/engine/jobs/task.hpp"
#include "lib/engine/reader/row_page.hpp"
#include "lib/source/sql_text.hpp"

namespace tailrace {
namespace {

class Resync final : public Task {
 public:
  Resync(const Assignment& assignment, std::function<void(const Report&)> on_report)
      : Task{assignment}, on_report_{std::move(on_report)} {}

  Step step() override {
    if (!job_.values.empty()) {
      take_named_ids();
    } else if (!job_.tables.empty() && report_.problems.empty()) {
      advance([&](const TableName& table) { return take_matching_rows(table); });
    } else if (is_drained(drain_)) {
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

  // Returns nothing if the condition is at fault. Trying again would not help then, so the job ends with the reason.
  std::optional<RowPage> select(const TableReader::Plans& plans) {
    const RoutePlan& first = *plans.front();
    Places places = first.key();
    for (const auto& plan : plans) places = union_of(std::move(places), plan->document().id_columns());
    Database& database = context_.reader.database();
    database.set_scope(first.scope());
    const Aliased table{database, first.table(), database.quote(first.table().name.table)};
    std::optional<RowPage> rows;
    const auto read_where = [&](const std::string& where) {
      const RowPage::Query query{first.table(), table, places, first.key(), fmt::format("({}\n)", where)};
      return RowPage{database, query, job_.cursor, std::min(most_rows(), kMostTuples)};
    };
    const auto blame = [&](const std::exception& error) {
      read_where("1 = 0");  // This throws if the source fails whatever the condition is.
      const auto* refusal = dynamic_cast<const SetupError*>(&error);
      report_.problems.insert(refusal != nullptr ? refusal->cause() : error.what());
    };
    if (SqlText{job_.where, database.dialect()}.is_enclosed()) {
      attempt([&] { rows.emplace(read_where(job_.where)); }, blame);
    } else {
      report_.problems.insert("it is not one expression");
    }
    return rows;
  }

  // An id with no row here may be another writer's, so only a document that is sure to be ours can be deleted.
  void make_again(const std::set<DocumentRef>& refs) {
    Owners owners{context_, job_.target};
    std::map<Deletes, std::set<DocumentRef>> by_deletes;
    for (const DocumentRef& ref : context_.writer.locate(job_.target, refs)) {
      const bool is_ours = owners.of(ref).claim(ref.id) == Ownership::Claim::ours;
      by_deletes[is_ours ? Deletes::proved : Deletes::none].insert(ref);
    }
    for (const auto& [deletes, some] : by_deletes)
      report_.extra += context_.writer.recheck_located(job_.target, some, deletes).undeleted;
  }

  const std::function<void(const Report&)> on_report_;
  Drain drain_;
  Report report_;
};

}  // namespace

std::unique_ptr<Task> make_resync(const Assignment& assignment, std::function<void(const Report&)> on_report) {
  return std::make_unique<Resync>(assignment, std::move(on_report));
}

}  // namespace tailrace
