#include "lib/source/dump/import.hpp"

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/intake.hpp"
#include "lib/source/dump/input.hpp"
#include "lib/source/survey.hpp"
#include "protocol/binlog/gtid.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kGatheredBytes = 256 << 10;

// One pass over a dump.
class Importer final : public Handler {
 public:
  Importer(Intake& intake, std::list<Rule>& bare_rules, const std::stop_token& stop)
      : intake_{intake}, layout_{intake.layout()}, stop_{stop}, bare_rules_{bare_rules} {}

  bool wants(const TableName& name) override {
    seen_.insert(name);
    // As on a live server. Their tables hold password hashes, and a pattern is not meant for them.
    const bool is_servers_own = name.database == "mysql" || name.database == "sys";
    return !is_servers_own && !layout_.routes_from(name).empty();
  }

  bool table(const Table& table) override {
    tables_[table.name] = std::make_shared<const Table>(table);
    plans_.clear();
    current_ = &table;
    for (Route& route : layout_.routes_from(table.name)) {
      if (route.rule->skips(table)) {
        log::warning("{} is left out, as it has no key", table.name.text());
        continue;
      }
      if (!route.rule->embeds.empty()) {
        doubt(route, "a dump gives rows without what they embed");
        Rule& bare = bare_rules_.emplace_back(*route.rule);
        bare.embeds.clear();
        route.rule = &bare;
      }
      const RoutePlan& plan = plans_.emplace_back(route, finder_of(tables_), layout_.timezone(), Binding::strict);
      for (const size_t place : plan.document().needed_columns()) {
        const Column& column = table.columns[place];
        if (column.type == Type::float32) doubt(route, "a dump holds only six digits of a FLOAT");
        if (column.type == Type::float64 && column.scale > 0) doubt(route, "a dump rounds a DOUBLE(M,D)");
        if (column.type == Type::timestamp) with_timestamps_.insert(table.name);
      }
      if (!intake_.is_open()) forget_position();
      intake_.prepare({&plan}, stop_);
      if (intake_.has_past(route.target->name)) doubt(route, "the index was there before the import");
    }
    return !plans_.empty();
  }

  void row(const Table& table, Row row) override {
    if (&table != current_) this->table(table);
    if (std::exchange(last_filled_, &table) != &table) filled_.insert(table.name);
    for (const RoutePlan& plan : plans_) write(plan, row);
    ++rows_;
    if (batch_.actions.size_bytes() > kGatheredBytes) intake_.hand_over(batch_, stop_);
  }

  uint64_t rows() const { return rows_; }

  void finish(const Summary& summary, const std::string& path) {
    if (!intake_.is_open()) throw no_match(path);
    intake_.hand_over(batch_, stop_);
    if (!summary.charset_declared) log::warning("{} declares no character set, and was read as utf8mb4", path);
    if (!summary.zone_declared)
      log::warning("{} declares no time zone, and its TIMESTAMP values were read as UTC", path);
    intake_.enlist(tables_, Intake::Newcomers::accept, Binding::lenient, stop_);
    for (const Rule* rule : layout_.rules()) {
      const auto matches = [&](const auto& entry) { return rule->matches(entry.first); };
      if (rule->table.pattern || std::ranges::any_of(tables_, matches)) continue;
      log::warning("{} has no table {}; `tailrace sync` will backfill it", path, rule->table.text);
    }

    StreamState state;
    if (summary.binlog_file.empty() && summary.gtids.empty()) {
      log::warning(
          "{} records no binlog position{}, so `tailrace sync` will start at the source's end and reconcile; "
          "mysqldump --source-data=2 records one",
          path, summary.position_flaw.empty() ? "" : fmt::format(" that is sure to fit ({})", summary.position_flaw));
    } else {
      state.position = LogPosition{.file = summary.binlog_file, .offset = summary.binlog_offset};
      if (!summary.gtids.empty()) state.position->gtids = binlog::GtidSet::parse(summary.gtids).text();
      // --compatible and --skip-create-options leave out the character set, without which the binlog cannot be read.
      Catalog whole = tables_;
      std::erase_if(whole, [](const auto& entry) { return entry.second->charset.empty(); });
      state.catalog = std::make_shared<const Catalog>(std::move(whole));
    }
    if (!summary.text_flaw.empty()) intake_.suspect_all(summary.text_flaw);
    queue_repairs(summary);
    intake_.publish(state);
  }

 private:
  void queue_repairs(const Summary& summary) {
    for (const auto& [name, table] : tables_) {
      for (const Route& route : layout_.routes_from(name)) {
        if (route.rule->skips(*table)) continue;
        if (!summary.zone_declared && with_timestamps_.contains(name)) doubt(route, "the dump declares no time zone");
        if (filled_.contains(name) && !summary.filtered) continue;
        intake_.books().queue(
            {.kind = Job::Kind::backfill,
             .target = route.target->name,
             .reason = summary.filtered ? "the dump was made with --where" : "the dump has no rows of " + name.text(),
             .tables = {name}});
      }
    }
    for (const auto& [where, reason] : doubts_) {
      intake_.books().queue(reconcile_job(where.first, where.second, true, reason));
    }
  }

  // Until the whole dump is in, the indices are at no position at all.
  void forget_position() {
    Books& books = intake_.books();
    for (const auto& [target, state] : books.roster.all()) {
      books.board.cancel_all(target);
      books.roster.update(target, [](IndexState& kept) { kept.tables.clear(); });
    }
    intake_.publish({});
  }

  void doubt(const Route& route, const char* reason) { doubts_.try_emplace({route.target->name, route.table}, reason); }

  void write(const RoutePlan& plan, Row row) {
    const DocumentPlan& document = plan.document();
    const auto is_unknown = [&](size_t place) { return !row[place].known(); };
    if (std::ranges::any_of(document.needed_columns(), is_unknown)) {
      doubt(plan.route(), "the dump leaves out columns, as mysqldump does with generated ones");
      if (std::ranges::any_of(plan.address_columns(), is_unknown) ||
          std::ranges::any_of(document.object().filter_columns(), is_unknown))
        return;
      completed_.assign(row.begin(), row.end());
      std::ranges::replace(completed_, Cell{}, Cell::null());
      row = completed_;
    }
    plan.put_row(row, scratch_, batch_.actions);
  }

  SetupError no_match(const std::string& path) const {
    std::string names;
    for (auto name = seen_.begin(); name != seen_.end() && names.size() < 200; ++name)
      names += (names.empty() ? "" : ", ") + name->text();
    return {fmt::format("no rule matches a table of {}, which holds {}", path, names.empty() ? "none" : names),
            "check each rule's table and database, and the database in source.url"};
  }

  Intake& intake_;
  const Layout& layout_;
  const std::stop_token stop_;
  std::set<TableName> seen_;
  Catalog tables_;
  std::set<TableName> filled_;
  std::set<TableName> with_timestamps_;
  const Table* current_ = nullptr;
  const Table* last_filled_ = nullptr;
  std::list<RoutePlan> plans_;
  std::list<Rule>& bare_rules_;
  std::map<std::pair<std::string, TableName>, const char*> doubts_;
  Batch batch_;
  Buffer scratch_;
  std::vector<Cell> completed_;
  uint64_t rows_ = 0;
};

class Import final : public Feed {
 public:
  Import(const Config& config, const std::string& path, bool force)
      : config_{config}, path_{path == "-" ? "standard input" : path}, force_{force}, input_{path} {}

  void run(Intake& intake, const std::stop_token& stop) override try {
    if (const auto position = intake.books().ledger.latest().position; position && !force_) {
      throw SetupError{fmt::format("the state already has a position, {}, and the dump would take the indices back",
                                   position->text()),
                       "run `tailrace sync` to carry on, or give --force"};
    }
    Importer importer{intake, bare_rules_, stop};
    const auto began = Clock::now();
    ProgressDisplay display;
    const auto source = [&](std::span<char> room) {
      throw_if_stopped(stop);
      if (display.is_due()) {
        const auto done = static_cast<double>(input_.bytes_read());
        const auto total = static_cast<double>(input_.total_bytes().value_or(0));
        display.show(fmt::format("importing {}: {} rows, {}", path_, with_commas(importer.rows()),
                                 describe_progress(done, total, done / in_seconds(Clock::now() - began), "kB", 1000)),
                     total > 0 ? done / total : -1);
      }
      return input_.read(room);
    };
    const Summary summary = read(source, importer, config_.source.database);
    importer.finish(summary, path_);
    log::info("read {} rows from {} in {:.1f} s", with_commas(importer.rows()), path_,
              in_seconds(Clock::now() - began));
  } catch (const RowTooLarge& error) {
    throw refusal(error,
                  "look there for a quote that is never closed; else allow more memory, or dump with --ignore-table "
                  "and let `tailrace sync` backfill that table");
  } catch (const DecodeError& error) {
    throw refusal(error, "import a whole dump");
  }

 private:
  SetupError refusal(const DecodeError& error, const std::string& remedy) const {
    const std::string_view fault = error.what();
    return {fmt::format("{}:{}", path_, fault.substr(fault.starts_with("line ") ? 5 : 0)),
            "no position was saved; " + remedy};
  }

  const Config& config_;
  const std::string path_;
  const bool force_;
  Input input_;
  std::list<Rule> bare_rules_;  // Without their embeds.
};

}  // namespace

std::unique_ptr<Feed> open_import(const Config& config, const std::string& path, bool force) {
  return std::make_unique<Import>(config, path, force);
}

}  // namespace tailrace::dump
