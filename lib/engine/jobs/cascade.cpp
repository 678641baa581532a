// The rows that a foreign key deleted or changed can no longer be found in the table. Their documents still hold the
// old values, so the index is asked for them.
#include <algorithm>

#include "lib/engine/jobs/sweep.hpp"
#include "lib/engine/jobs/task.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;

constexpr size_t kLongestKeyword = 256;

// A child may spell its parent's key in any way that the collation takes for equal. Keys of these characters, such
// as UUIDs and codes, leave only the letter case to choose.
bool is_plain(const std::string& text) {
  return !text.empty() && text.size() <= kLongestKeyword &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
}

bool is_searchable(const boost::json::value& field, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, text_at(field, "/type")) > 0 && at_path(field, "/index") != false &&
         at_path(field, "/normalizer").is_null();
}

// A query for at least the documents with one of the values in this column, or null.
boost::json::value query_for(const RoutePlan& plan, const std::string& column, const std::set<std::string>& values,
                             const object& properties) {
  const auto place = plan.table().find(column);
  const auto field = place ? plan.document().field_of(*place) : std::nullopt;
  if (!field || !properties.contains(*field) || !plan.rule().pipeline.empty()) return nullptr;
  const auto& mapping = properties.at(*field);
  const Type type = plan.table().columns[*place].type;
  if (type == Type::integer && is_searchable(mapping, {"long", "unsigned_long"})) {
    return object{{"terms", object{{*field, array(values.begin(), values.end())}}}};
  }
  const bool in_subfield = is_searchable(at_path(mapping, "/fields/keyword"), {"keyword"});
  if ((type != Type::text && type != Type::uuid) || !std::ranges::all_of(values, is_plain) ||
      !(in_subfield || is_searchable(mapping, {"keyword"}))) {
    return nullptr;
  }
  array terms;
  for (const std::string& value : values) {
    const object term{{"value", value}, {"case_insensitive", true}};
    terms.push_back(object{{"term", object{{in_subfield ? *field + ".keyword" : *field, term}}}});
  }
  return object{{"bool", object{{"should", std::move(terms)}}}};
}

class Cascade final : public Task {
 public:
  using Task::Task;

  Step step() override {
    if (!drain_.done(context_.output)) return Step::waiting;
    if (!scroll_ && !open()) {
      const bool updates = !job_.tables.empty();
      context_.books.queue(reconcile_job(job_.target, updates ? std::optional{job_.lookup.root} : std::nullopt, true,
                                         job_.reason + ", nor can the index be searched by that key"));
      return Step::done;
    }
    if (found_.empty()) found_ = scroll_->next(context_.stop);
    if (found_.empty()) return Step::done;
    recheck();
    job_.rows_done += std::exchange(found_, {}).size();
    return Step::more;
  }

 private:
  bool open() try {
    if (context_.sink == nullptr) return false;
    const auto index = context_.sink->find_index(job_.target, context_.stop);
    context_.reader.look_afresh(context_.books.schema_epoch);
    plans_ = context_.reader.plans(job_.target, job_.lookup.root);
    array alternatives;
    for (const auto& plan : plans_) {
      auto query = index ? narrowest_query(*plan, object_at(index->mappings, "/properties")) : nullptr;
      if (query.is_null()) return false;
      alternatives.push_back(std::move(query));
    }
    if (alternatives.empty()) return false;
    scroll_.emplace(*context_.sink, job_.target, object{{"bool", object{{"should", std::move(alternatives)}}}});
    return true;
  } catch (const Unreadable&) {
    return false;
  }

  boost::json::value narrowest_query(const RoutePlan& plan, const object& properties) const {
    boost::json::value best;
    size_t most_values = 0;
    // From the back, as the last column of a composite key tends to tell the most.
    for (size_t part = job_.lookup.columns.size(); part-- > 0;) {
      std::set<std::string> values;
      for (const Tuple& tuple : job_.values) values.insert(tuple.at(part));
      auto query = query_for(plan, job_.lookup.columns[part], values, properties);
      if (query.is_null() || values.size() <= most_values) continue;
      best = std::move(query);
      most_values = values.size();
    }
    return best;
  }

  void recheck() {
    const Ownership ownership = ownership_of(context_, job_.target);
    std::set<DocumentRef> ours;
    std::set<DocumentRef> unclaimed;
    for (const DocumentRef& ref : found_) {
      const auto can_make = [&](const auto& plan) {
        return plan->document().key_of(ref.id).kind != IdKey::Kind::foreign;
      };
      const auto claim = ownership.claim(ref.id);
      if (claim == Ownership::Claim::theirs || std::ranges::none_of(plans_, can_make)) continue;
      (ownership.is_made_by_tailrace() && claim == Ownership::Claim::ours ? ours : unclaimed).insert(ref);
    }
    context_.recheck(job_.target, ours, Deletes::unspared);
    if (context_.recheck(job_.target, unclaimed, Deletes::none) > 0)
      context_.books.declare_drift(job_.target, kMayNotDelete);
  }

  Drain drain_;
  TableReader::Plans plans_;
  std::optional<Scroll> scroll_;
  std::vector<DocumentRef> found_;
};

}  // namespace

std::unique_ptr<Task> make_cascade(JobContext& context, Job job) {
  return std::make_unique<Cascade>(context, std::move(job));
}

}  // namespace tailrace
