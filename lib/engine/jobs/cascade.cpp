// The rows that a foreign key deleted or changed can no longer be found in the table by their old values. Their
// documents still hold those values, so this job searches the index for them.
#include <algorithm>
#include <array>

#include "lib/engine/jobs/sweep.hpp"
#include "lib/engine/jobs/task.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;

// Under these character sets and collations, two plain texts (see is_plain) are equal only if they differ in no more
// than letter case. An empty collation is the default of the character set.
constexpr std::array kPlainCharsets{"utf8mb4", "utf8mb3", "utf8", "latin1", "ascii"};
constexpr std::array kPlainCollations{"",
                                      "_bin",
                                      "_nopad_bin",
                                      "_general_ci",
                                      "_general_nopad_ci",
                                      "_unicode_ci",
                                      "_unicode_520_ci",
                                      "_0900_ai_ci",
                                      "_0900_as_ci",
                                      "_0900_as_cs",
                                      "_0900_bin",
                                      "_uca1400_ai_ci",
                                      "_uca1400_as_ci",
                                      "_uca1400_as_cs"};
// If more documents than this have a key that is not plain, a reconcile is cheaper than a search.
constexpr uint64_t kMostOddDocuments = 10'000;

// Plain text has only ASCII letters, digits, '-' and '_', like UUIDs and most codes.
bool is_plain(const std::string& text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
}

// Matches text that is not plain. With accents, trailing spaces or ignorable characters it may still equal a plain key,
// and only the server can tell.
object not_plain(const std::string& field) { return {{"regexp", object{{field, R"(.*[^a-zA-Z0-9_\-].*)"}}}}; }

bool compares_plainly(const Column& column) {
  const auto is_its = [&](const char* ending) {
    return column.collation == (*ending == '\0' ? "" : column.charset + ending);
  };
  return std::ranges::count(kPlainCharsets, column.charset) > 0 &&
         (column.collation == "latin1_swedish_ci" || std::ranges::any_of(kPlainCollations, is_its));
}

bool is_searchable(const boost::json::value& field, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, text_at(field, "/type")) > 0 && at_path(field, "/index") != false &&
         at_path(field, "/normalizer").is_null();
}

bool indexes_every_value(const boost::json::value& keyword, const Column& column) {
  constexpr int64_t kUuidLength = 36;
  const auto* limit = at_path(keyword, "/ignore_above").if_int64();
  const int64_t longest = column.type == Type::uuid ? kUuidLength : column.length;
  return is_searchable(keyword, {"keyword"}) && (limit == nullptr || (longest > 0 && longest <= *limit));
}

// Makes queries that find every document whose column equals one of some values. They may find others too.
class KeySearch {
 public:
  // Returns the number of documents that match a query, or nothing if the sink refuses the query.
  using Count = std::function<std::optional<uint64_t>(const object& query)>;

  KeySearch(const object& properties, Count count) : properties_{properties}, count_{std::move(count)} {}

  // Returns null unless the query is sure to find all such documents.
  boost::json::value query(const RoutePlan& plan, const std::string& name, const std::set<std::string>& values) const {
    const auto place = plan.table().find(name);
    const auto field = place ? plan.document().field_of(*place) : std::nullopt;
    if (!field || !properties_.contains(*field) || !plan.rule().pipeline.empty()) return nullptr;
    const auto& mapping = properties_.at(*field);
    const Column& column = plan.table().columns[*place];
    if (column.type == Type::integer && is_searchable(mapping, {"long", "unsigned_long"})) {
      return object{{"terms", object{{*field, array(values.begin(), values.end())}}}};
    }
    if (column.type != Type::uuid && !(column.type == Type::text && compares_plainly(column))) return nullptr;
    if (indexes_every_value(mapping, column)) return text_query(*field, column, values);
    if (indexes_every_value(at_path(mapping, "/fields/keyword"), column))
      return text_query(*field + ".keyword", column, values);
    return nullptr;
  }

 private:
  boost::json::value text_query(const std::string& field, const Column& column,
                                const std::set<std::string>& values) const {
    if (!std::ranges::all_of(values, is_plain)) return nullptr;
    array alternatives;
    if (column.type == Type::text) {
      const auto odd = count_(not_plain(field));
      if (!odd || *odd > kMostOddDocuments) return nullptr;
      alternatives.push_back(not_plain(field));
    }
    for (const std::string& value : values) {
      const object term{{"value", value}, {"case_insensitive", true}};
      alternatives.push_back(object{{"term", object{{field, term}}}});
    }
    return object{{"bool", object{{"should", std::move(alternatives)}}}};
  }

  const object& properties_;
  Count count_;
};

class Cascade final : public Task {
 public:
  using Task::Task;

  Step step() override {
    if (!is_drained(drain_)) return Step::waiting;
    if (!listing_ && !open()) {
      const bool updates = !job_.tables.empty();
      Job whole = reconcile_job(job_.target, updates ? std::optional{job_.lookup.root} : std::nullopt, true,
                                job_.reason + ", nor can the index be searched by that key");
      whole.from_source = job_.from_source;
      context_.repairs.queue(std::move(whole));
      return Step::done;
    }
    if (found_.empty()) std::ranges::transform(listing_->next(context_.stop), std::back_inserter(found_), &Listed::ref);
    if (found_.empty()) return Step::done;
    recheck();
    job_.rows_done += std::exchange(found_, {}).size();
    return Step::more;
  }

 private:
  bool open() try {
    const auto properties = context_.indices.common_properties(job_.target);
    context_.writer.await_stream();
    plans_ = context_.reader.plans(job_.target, job_.lookup.root);
    array alternatives;
    for (const auto& plan : plans_) {
      auto query = narrowest_query(*plan, properties);
      if (query.is_null()) return false;
      alternatives.push_back(std::move(query));
    }
    if (alternatives.empty()) return false;
    listing_ =
        context_.indices.list(job_.target, {.query = object{{"bool", object{{"should", std::move(alternatives)}}}}});
    return listing_ != nullptr;
  } catch (const Unreadable&) {
    return false;
  }

  boost::json::value narrowest_query(const RoutePlan& plan, const object& properties) const {
    const KeySearch search{properties, [&](const object& query) { return context_.indices.count(job_.target, query); }};
    boost::json::value best;
    size_t most_values = 0;
    // Start with the last column, because in a composite key it tends to be the most selective.
    for (size_t part = job_.lookup.columns.size(); part-- > 0;) {
      std::set<std::string> values;
      for (const Tuple& tuple : job_.values) values.insert(tuple.at(part));
      auto query = search.query(plan, job_.lookup.columns[part], values);
      if (query.is_null() || values.size() <= most_values) continue;
      best = std::move(query);
      most_values = values.size();
    }
    return best;
  }

  void recheck() {
    Owners owners{context_, job_.target};
    std::set<DocumentRef> ours;
    std::set<DocumentRef> unclaimed;
    for (const DocumentRef& ref : found_) {
      const auto can_make = [&](const auto& plan) {
        return plan->document().key_of(ref.id).kind != IdKey::Kind::foreign;
      };
      const Ownership& ownership = owners.of(ref);
      const auto claim = ownership.claim(ref.id);
      if (claim == Ownership::Claim::theirs || std::ranges::none_of(plans_, can_make)) continue;
      (ownership.is_made_by_tailrace() && claim == Ownership::Claim::ours ? ours : unclaimed).insert(ref);
    }
    context_.writer.recheck(job_.target, ours, Deletes::proved);
    if (context_.writer.recheck(job_.target, unclaimed, Deletes::none).undeleted > 0)
      context_.registry.declare_drift(job_.target, kMayNotDelete);
  }

  Drain drain_;
  TableReader::Plans plans_;
  std::unique_ptr<Listing> listing_;
  std::vector<DocumentRef> found_;
};

}  // namespace

std::unique_ptr<Task> make_cascade(const Assignment& assignment) { return std::make_unique<Cascade>(assignment); }

}  // namespace tailrace
