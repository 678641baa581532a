#include "lib/source/dump/import.hpp"

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/source/dump/input.hpp"
#include "lib/source/mysql/position.hpp"
#include "protocol/binlog/gtid.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {
namespace {

using Suspicion = Receiver::Suspicion;

// One pass over a dump.
class Importer final : public Handler {
 public:
  explicit Importer(Receiver& receiver) : receiver_{receiver} {}

  bool wants(const TableName& name) override {
    seen_.insert(name);
    // Skip the system databases, as on a live server. They hold password hashes, and no pattern is meant to match them.
    const bool is_servers_own = name.database == "mysql" || name.database == "sys";
    return !is_servers_own && !receiver_.needs().rules_for(name).empty();
  }

  bool table(const Table& table) override {
    tables_[table.name] = std::make_shared<const Table>(table);
    current_ = &table;
    loader_ = receiver_.load(table);
    if (!loader_) return false;
    loaded_.insert(table.name);
    for (const size_t place : loader_->wanted()) {
      const Column& column = table.columns[place];
      if (column.type == Type::float32) doubts_.try_emplace(table.name, "a dump holds only six digits of a FLOAT");
      if (column.type == Type::float64 && column.scale > 0)
        doubts_.try_emplace(table.name, "a dump rounds a DOUBLE(M,D)");
      if (column.type == Type::timestamp) with_timestamps_.insert(table.name);
    }
    return true;
  }

  void row(const Table& table, Row row) override {
    if (&table != current_) this->table(table);
    if (std::exchange(last_filled_, &table) != &table) filled_.insert(table.name);
    if (loader_) loader_->add(row);
    ++rows_;
  }

  uint64_t rows() const { return rows_; }

  void finish(const Summary& summary, const std::string& path) {
    if (loaded_.empty()) throw no_match(path);
    if (!summary.charset_declared) log::warning("{} declares no character set, and was read as utf8mb4", path);
    if (!summary.zone_declared)
      log::warning("{} declares no time zone, and its TIMESTAMP values were read as UTC", path);
    receiver_.follow(tables_, Receiver::Newcomers::accept, Binding::lenient);
    for (const Rule* rule : receiver_.needs().rules()) {
      const auto matches = [&](const auto& entry) { return rule->matches(entry.first); };
      if (rule->table.pattern || std::ranges::any_of(tables_, matches)) continue;
      log::warning("{} has no {}; `tailrace sync` will backfill it", path,
                   rule->query.empty() ? "table " + rule->table.text : "rows of the query for " + rule->index);
    }

    mysql::StreamPosition state;
    if (summary.binlog_file.empty() && summary.gtids.empty()) {
      log::warning(
          "{} records no binlog position{}, so `tailrace sync` will start at the source's end and reconcile; "
          "mysqldump --source-data=2 records one",
          path, summary.position_flaw.empty() ? "" : fmt::format(" that is sure to fit ({})", summary.position_flaw));
    } else {
      state.log = mysql::LogPosition{.file = summary.binlog_file, .offset = summary.binlog_offset};
      if (!summary.gtids.empty()) state.log->gtids = binlog::GtidSet::parse(summary.gtids).text();
      // --compatible and --skip-create-options leave out the character set, without which the binlog cannot be read.
      Catalog whole = tables_;
      std::erase_if(whole, [](const auto& entry) { return entry.second->charset.empty(); });
      state.schemas = std::make_shared<const Catalog>(std::move(whole));
    }
    if (!summary.text_flaw.empty()) receiver_.suspect_all(summary.text_flaw);
    queue_repairs(summary);
    receiver_.publish(SourcePosition{state});
  }

 private:
  void queue_repairs(const Summary& summary) {
    for (const TableName& name : loaded_) {
      if (!summary.zone_declared && with_timestamps_.contains(name))
        doubts_.try_emplace(name, "the dump declares no time zone");
      if (filled_.contains(name) && !summary.filtered) continue;
      receiver_.suspect(name, Suspicion::unread,
                        summary.filtered ? "the dump was made with --where" : "the dump has no rows of " + name.text());
    }
    for (const auto& [name, reason] : doubts_) receiver_.suspect(name, Suspicion::rows, reason);
  }

  SetupError no_match(const std::string& path) const {
    std::string names;
    for (auto name = seen_.begin(); name != seen_.end() && names.size() < 200; ++name)
      names += (names.empty() ? "" : ", ") + name->text();
    return {fmt::format("no rule matches a table of {}, which holds {}", path, names.empty() ? "none" : names),
            "check each rule's table and database, and the database in source.url; for a query or a view, run "
            "`tailrace sync`"};
  }

  Receiver& receiver_;

  std::set<TableName> seen_;
  Catalog tables_;
  std::set<TableName> loaded_;  // The tables that a rule takes.
  std::set<TableName> filled_;  // The tables that have rows in the dump.
  std::set<TableName> with_timestamps_;
  const Table* current_ = nullptr;
  const Table* last_filled_ = nullptr;
  std::unique_ptr<TableLoader> loader_;
  std::map<TableName, const char*> doubts_;  // Why the dump may not give a table exactly.
  uint64_t rows_ = 0;
};

class Import final : public Feed {
 public:
  Import(const Config& config, const std::string& path, bool force)
      : config_{config}, path_{path == "-" ? "standard input" : path}, force_{force}, input_{path} {}

  void run(Receiver& receiver, const std::stop_token& stop) override try {
    if (const auto position = receiver.position().as<mysql::StreamPosition>().log; position && !force_) {
      throw SetupError{fmt::format("the state already has a position, {}, and the dump would take the indices back",
                                   position->text()),
                       "run `tailrace sync` to carry on, or give --force"};
    }
    Importer importer{receiver};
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
};

}  // namespace

std::unique_ptr<Feed> open_import(const Config& config, const std::string& path, bool force) {
  return std::make_unique<Import>(config, path, force);
}

}  // namespace tailrace::dump
