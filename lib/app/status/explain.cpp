#include "lib/app/status/explain.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/json/parse.hpp>

#include "lib/app/wiring/sinks.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/nearest.hpp"
#include "lib/document/fingerprint.hpp"
#include "lib/engine/indices/target_reader.hpp"
#include "lib/engine/reader/difference.hpp"
#include "lib/engine/reader/find_by_id.hpp"
#include "lib/engine/routing/links.hpp"
#include "lib/sink/elastic/indices.hpp"
#include "lib/sink/ownership.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

constexpr size_t kLongestValueBytes = 120;

std::string display(const Cell& cell) {
  if (!cell.has_value()) return "NULL";
  if (cell.text.size() > kLongestValueBytes) return fmt::format("({} bytes)", cell.text.size());
  Buffer out;
  if (json::is_utf8(cell.text) && cell.text.find('\0') == cell.text.npos) {
    json::append_string(cell.text, out);
  } else {
    out.append("0x");
    json::append_hex(cell.text, out);
  }
  return std::string{out.view()};
}

std::string display(const Column& column, const Cell& cell) {
  constexpr std::array kNumbers{Type::integer, Type::decimal, Type::float32, Type::float64, Type::year};
  return cell.has_value() && std::ranges::count(kNumbers, column.type) > 0 ? std::string{cell.text} : display(cell);
}

std::string source_of(const RoutePlan& plan) {
  return plan.rule().query.empty() ? plan.table().name.text() : "the query";
}

class Explainer {
 public:
  using enum Explanation::Verdict;

  Explainer(const Config& config, std::string index, std::string id, const boost::json::value& status,
            std::stop_token stop)
      : config_{config}, index_{std::move(index)}, id_{std::move(id)}, status_{status}, stop_{std::move(stop)} {}

  Explanation run() {
    read_source();
    read_index();
    if (documents_.empty() && lacks_a_plan_) {
      result_.verdict = unknown;
    } else if (documents_.empty()) {
      explain_absence();
    } else {
      compare();
    }
    explain_dead_letter();
    if (has_other_rules_) {
      explain_edit();
    } else if (result_.verdict == differ) {
      explain_delay();
    }
    return std::move(result_);
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    result_.reasons.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  std::vector<TableName> tables_of_index() {
    std::vector<TableName> tables;
    std::vector<std::string> others;
    for (const TableName& table : reader_.list_tables()) {
      if (!layout_.routes_from(table, index_).empty()) tables.push_back(table);
      for (const Route& route : layout_.routes_from(table)) others.push_back(route.target->name);
    }
    if (!tables.empty()) return tables;
    const auto guess = did_you_mean(index_, others);
    throw SetupError{fmt::format("no rule writes to the index {} from a table that this user can see", index_),
                     guess.empty() ? "`tailrace status` lists the indices" : guess};
  }

  // Whether the service runs, or last ran, with other rules for the table than the config has now.
  bool was_edited(const TableName& table) {
    const auto routes = layout_.routes_from(table, index_);
    std::string print;
    for (const Route& route : routes) print += fingerprint(*route.rule, layout_.timezone());
    const auto& followed = checkpoint_.indices[index_].tables;
    if (const auto known = followed.find(table); known != followed.end())
      return !known->second.fingerprint.empty() && known->second.fingerprint != print;
    // A running service takes up every table of its rules, except one that it skips.
    return !is_stopped() && text_at(status_, "/phase") != "starting" && !routes.front().rule->skip_keyless;
  }

  bool is_stopped() const { return text_at(status_, "/phase") == "stopped"; }

  void read_source() {
    const auto tables = tables_of_index();
    findings_ =
        find_by_id(reader_, index_, tables, {id_}, TableReader::Detail::documents, Absence::proved,
                   [&](std::vector<Document>& page) { std::ranges::move(page, std::back_inserter(documents_)); });
    for (const TableName& table : tables) {
      has_other_rules_ |= was_edited(table);
      try {
        for (const auto& plan : reader_.plans(index_, table)) read_row(plans_.emplace_back(plan));
      } catch (const Unreadable& why) {
        lacks_a_plan_ = true;
        say("{}", why.what());
      } catch (const RowError&) {
        // The row's document has the same error as its fault.
      }
    }
    // The tables of a pattern have like links, so one stands for all.
    if (!plans_.empty())
      result_.links = describe_links(documents_.empty() ? *plans_.front() : *documents_.front().plan);
    for (const Document& document : documents_) {
      if (document.fault.empty())
        result_.expected.push_back({document.ref.routing, document.body, document.ref.member});
      result_.pipeline = document.plan->rule().pipeline;
    }
  }

  void read_row(const std::shared_ptr<const RoutePlan>& plan) {
    const DocumentPlan& document = plan->document();
    const IdKey key = document.key_of(id_);
    if (key.kind == IdKey::Kind::foreign) return;

    const Places& places = document.needed_columns();
    // A digest cannot be turned back into a key, so all rows have to be read.
    const bool is_digest = key.kind == IdKey::Kind::opaque;
    const Condition has_id = [&](const Aliased& rows) {
      return is_digest ? "1 = 1" : rows.among(document.id_columns(), {&key.values, 1});
    };
    Database& database = reader_.database();
    database.set_scope(plan->scope());
    const Aliased root{database, plan->table(), "t0",
                       relation_of(database, plan->table(), plan->is_keyed_by_id() ? has_id : nullptr)};
    const auto condition = has_id(root);
    std::vector<Cell> row(plan->table().columns.size());
    Buffer scratch;
    reader_.database().select(
        fmt::format("SELECT {} FROM {} WHERE {}", root.selection(places), root.from(), condition), [&](Row selected) {
          for (size_t at = 0; at < places.size(); ++at) row[places[at]] = selected[at];
          if (const auto id = plan->address_of(row, scratch).id; id == id_) {
            take_row(*plan, row);
          } else if (!is_digest) {
            say("ids are compared as bytes, and {} has a row with the id {}", source_of(*plan), display(Cell::of(id)));
          }
        });
  }

  void take_row(const RoutePlan& plan, Row row) {
    const Rule& rule = plan.rule();
    Explanation::Source source{source_of(plan), rule.origin.line > 0 ? rule.origin.at() : ""};
    for (const size_t place : plan.document().object().mapped()) {
      const Column& column = plan.table().columns[place];
      source.values.emplace_back(column.name, display(column, row[place]));
    }
    Buffer scratch;
    if (const auto member = plan.address_of(row, scratch).member; rule.family && rule.family->ignores(member)) {
      say("the row belongs in {}, which is left alone by ignore_older ({})", member, rule.origin.at("ignore_older"));
    } else if (std::ranges::none_of(documents_,
                                    [&](const Document& document) { return document.plan.get() == &plan; })) {
      const bool by_sql = !rule.where_sql.empty() && plan.document().matches(row);
      const char* key = by_sql ? "where_sql" : "where";
      say("the row is left out by {} = {} ({})", key, display(Cell::of(by_sql ? rule.where_sql : rule.where)),
          rule.origin.at(key));
    }
    result_.rows.push_back(std::move(source));
  }

  void read_index() {
    ElasticIndices sink{config_.sink};
    TargetReader indices{sink, layout_, stop_};
    indices.identify();
    // A search finds the id under every routing, whereas a plain read would look in only one shard.
    const auto copies = indices.copies(index_, kAnywhere, {id_});
    const std::vector<DocumentRef> refs{copies.begin(), copies.end()};
    const std::string member = !refs.empty()        ? refs.front().member
                               : documents_.empty() ? kAnywhere
                                                    : documents_.front().ref.member;
    const auto index = indices.find(index_, member);
    if (!index && !indices.is_family(index_)) say("the sink has no index {}; `tailrace sync` creates it", index_);
    if (!index) return;
    ownership_.emplace(index, checkpoint_.indices[index_].writer);
    comparison_ = Comparison{index->mappings, index->settings};
    for (const char* setting : {"/index/default_pipeline", "/index/final_pipeline"}) {
      const auto name = text_at(index->settings, setting);
      if (result_.pipeline.empty() && name != "_none") result_.pipeline = name;
    }
    const auto stored = indices.get(index_, refs, IndexClient::Content::whole);
    for (size_t at = 0; at < refs.size(); ++at) {
      if (!stored[at].found) continue;
      stored_.emplace(refs[at].member, stored[at]);
      const auto hidden = hidden_fields(stored[at]);
      const auto excuse =
          fmt::format("not shown, as {} may hold a column that the rule leaves out", fmt::join(hidden, ", "));
      result_.stored.push_back({stored[at].routing, hidden.empty() ? stored[at].source : excuse, refs[at].member});
    }
  }

  std::set<std::string> hidden_fields(const StoredDocument& document) const {
    const auto fields =
        boost::json::parse(document.source.empty() ? "{}" : document.source, {}, {.max_depth = 2 * json::kMaxDepth});
    // If there is no single row, any rule may have made the document.
    const auto plans = documents_.size() == 1 ? TableReader::Plans{documents_.front().plan} : plans_;
    std::set<std::string> hidden;
    for (const auto& member : object_at(fields, "")) {
      const auto leaks = [&](const auto& plan) { return may_leak(*plan, member.key(), member.value()); };
      if ((lacks_a_plan_ && documents_.empty()) || std::ranges::any_of(plans, leaks)) hidden.emplace(member.key());
    }
    return hidden;
  }

  void explain_absence() {
    if (ownership_ && ownership_->claim(id_) == Ownership::Claim::theirs)
      return say("by its prefix the id belongs to another tailrace that writes to {}; ask with that config", index_);
    if (findings_.alien.contains(id_)) {
      say("no rule of {} can make this id; check its id_prefix, and how the key is spelled", index_);
    } else if (result_.rows.empty()) {
      say("no row has this id");
    }
    if (stored_.empty()) return;
    if (findings_.spared.contains(id_)) return say("the document stays, by on_delete = \"ignore\"");
    result_.verdict = differ;
    say("the index holds a document that it should not");
  }

  void compare() {
    const size_t said = result_.reasons.size();
    std::map<std::string, const Document*> by_member;
    for (const Document& each : documents_) by_member.emplace(each.ref.member, &each);
    if (documents_.size() > by_member.size())
      say("{} rows have this id and overwrite each other; give each rule its own id_prefix", documents_.size());
    const Document& document = documents_.front();
    const bool is_comparable = result_.pipeline.empty() && comparison_.is_possible(*document.plan);
    for (const auto& [member, each] : by_member) {
      if (!each->fault.empty()) {
        say("the row makes no document: {}", each->fault);
      } else if (!stored_.contains(member)) {
        say("{} lacks the document", member.empty() ? "the index" : member);
      }
    }
    for (const auto& [member, stored] : stored_) {
      const Document* const made = by_member.contains(member) ? by_member.at(member) : nullptr;
      if (made == nullptr) {
        say("{} holds a document that no row puts there", member);
      } else if (stored.routing != made->ref.routing) {
        say("the index holds it under the routing {}, and the row gives {}", display(Cell::of(stored.routing)),
            display(Cell::of(made->ref.routing)));
      } else if (made->fault.empty() && is_comparable) {
        compare_fields(*made, stored);
      }
    }
    result_.verdict = result_.reasons.size() > said ? differ : is_comparable ? agree : uncompared;
    if (result_.pipeline.empty()) {
      if (!is_comparable) say("the mapping's _source changes what the index stores");
    } else if (document.fault.empty()) {
      say("the pipeline {0} may {1}; POST /_ingest/pipeline/{0}/_simulate shows what it makes of the document",
          result_.pipeline, stored_.empty() ? "have dropped it, or changed its id or index" : "change any field");
    }
  }

  void compare_fields(const Document& document, const StoredDocument& stored) {
    for (const auto& [field, expected, found] : comparison_.compare(document, stored.source).differences) {
      say("{} should be {}, and the index has {}", display(Cell::of(field)), expected.empty() ? "absent" : expected,
          found.empty() ? "none" : found);
    }
  }

  void explain_dead_letter() {
    const auto letter = checkpoint_.dead_letters.lower_bound({index_, id_});
    if (letter == checkpoint_.dead_letters.end() || letter->first.target != index_ || letter->first.id != id_) return;
    is_dead_letter_ = true;
    say("it is a dead letter: {}; mend the row or the mapping, and run `tailrace dead-letters retry`",
        letter->second.reason);
  }

  // A repair would not help here, because a running service does it by the rules that it has.
  void explain_edit() {
    if (is_stopped()) {
      return say(
          "the rules of {} have changed since tailrace last ran, and this shows the new ones; `tailrace sync` applies "
          "them",
          index_);
    }
    say("the service runs with other rules for {} than the config has now, and this shows the config's; run "
        "`tailrace reload` to apply them",
        index_);
  }

  // Explains why the change has not reached the index, as far as the service knows.
  void explain_delay() {
    if (is_dead_letter_ || documents_.size() > 1) return;
    const size_t said = result_.reasons.size();
    if (is_stopped()) say("no service is running; `tailrace sync` sends what has changed");
    if (is_paused(checkpoint_.paused, index_)) say("{} is paused until `tailrace resume`", index_);
    for (const auto& trouble : status_.at("troubles").as_array())
      say("the service is held up: {}: {}", text_at(trouble, "/subject"), text_at(trouble, "/message"));
    if (const auto& lag = status_.at("lag_seconds"); lag.is_number() && lag.to_number<double>() >= 1)
      say("the service is {:.0f} s behind the source", lag.to_number<double>());
    for (const auto& job : status_.at("jobs").as_array()) {
      if (text_at(job, "/index") == index_) say("a {} of {} is not finished", text_at(job, "/kind"), index_);
    }
    if (const std::string& drift = checkpoint_.indices[index_].drift; !drift.empty()) say("{}", drift);
    if (config_.source.mode == SourceConfig::Mode::poll)
      say("polling sees a change at its next poll, and a delete or an untracked change only at a reconcile");
    const bool may_be_dropped = !result_.pipeline.empty() && !documents_.empty() && stored_.empty();
    if (may_be_dropped) return say("if the pipeline keeps it, `tailrace verify --repair --index {}` writes it", index_);
    if (result_.reasons.size() == said)
      say("no change is on its way: another program may have written the index, or the row changed unlogged");
    say("if it stays so, `tailrace verify --repair --index {}` puts it right", index_);
  }

  const Config& config_;
  const std::string index_;
  const std::string id_;
  const boost::json::value& status_;
  const std::stop_token stop_;
  Checkpoint checkpoint_ = open_store(config_)->load(stop_).value_or(Checkpoint{});
  Targets targets_;
  const Layout layout_{config_, targets_};
  TableReader reader_{row_connector_for(config_), layout_, stop_};

  TableReader::Plans plans_;
  bool lacks_a_plan_ = false;
  bool has_other_rules_ = false;
  Findings findings_;
  std::vector<Document> documents_;
  std::optional<Ownership> ownership_;
  Comparison comparison_;
  std::multimap<std::string, StoredDocument> stored_;  // By member.
  bool is_dead_letter_ = false;
  Explanation result_;
};

}  // namespace

Explanation explain_document(const Config& config, const std::string& index, const std::string& id,
                             const boost::json::value& status, const std::stop_token& stop) {
  if (config.sink.nodes.empty())
    throw SetupError{"explain needs an index to read, and the sink is not a server", "set sink.url to one"};
  return Explainer{config, index, id, status, stop}.run();
}

}  // namespace tailrace
