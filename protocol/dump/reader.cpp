#include "protocol/dump/reader.hpp"

#include <fmt/core.h>

#include <deque>
#include <map>
#include <numeric>

#include "protocol/decode_error.hpp"
#include "protocol/dump/row_reader.hpp"
#include "protocol/sql/create_table.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::dump {
namespace {

// Room for an INSERT up to its first row, with the 4096 columns that a table may have.
constexpr size_t kMaxHeadBytes = 320 << 10;

constexpr std::string_view kKnownStatements =
    "SET|USE|CHANGE|CREATE|DROP|ALTER|LOCK|UNLOCK|START|STOP|BEGIN|COMMIT|FLUSH|RESET|PREPARE|EXECUTE|"
    "DEALLOCATE|GRANT|REVOKE|INSTALL|UNINSTALL|ANALYZE|OPTIMIZE|CALL|TRUNCATE|DELETE|UPDATE|RENAME|LOAD|IF";

class Reader {
 public:
  Reader(const Source& source, Handler& handler, const std::string& default_database)
      : window_{source}, handler_{handler}, session_{default_database} {}

  Summary read() {
    try {
      bool any = false;
      for (; at_statement(); any = true) read_statement();
      Summary summary = session_.finish();
      if (!any) throw DecodeError{"the dump holds no statement"};
      return summary;
    } catch (const std::bad_alloc&) {
      throw RowTooLarge{fmt::format("line {}: a row does not fit in the memory that there is", window_.line())};
    } catch (const RowTooLarge& error) {
      throw RowTooLarge{fmt::format("line {}: {}", window_.line(), error.what())};
    } catch (const DecodeError& error) {
      throw DecodeError{fmt::format("line {}: {}", window_.line(), error.what())};
    }
  }

 private:
  struct Known {
    const Table* table = nullptr;  // Null if its rows are not wanted.
    bool has_rows = false;
  };

  // Skips white space, comments and delimiters. Returns whether a statement follows.
  bool at_statement() {
    for (;;) {
      window_.pass_spaces();
      if (window_.accept_comment(comment_)) {
        session_.read_comment(comment_);
      } else if (!window_.accept(delimiter_) && !window_.accept("\xef\xbb\xbf")) {
        return window_.ensure(1);
      }
    }
  }

  void read_statement() {
    // Dumps repeat one INSERT, perhaps for each row, so its head is parsed once.
    if (!last_head_.empty() && window_.starts_with(last_head_)) return read_rows();
    last_head_.clear();

    window_.ensure(kMaxHeadBytes);
    sql::Lexer head{window_.view(), session_.context()};
    if (head.accept("INSERT|REPLACE")) return read_insert(head);
    if (equal_ignoring_case(head.peek().text, "DELIMITER")) return read_delimiter();
    if (head.accept("CREATE TABLE") || head.accept("CREATE OR REPLACE TABLE")) return read_create_table(head);
    if (head.accept("CREATE TEMPORARY TABLE") || head.accept("CREATE OR REPLACE TEMPORARY TABLE"))
      return read_temporary_table(head);
    if (head.at("SELECT|SHOW|DO")) return skip_statement();
    if (!head.done() && !head.at(kKnownStatements)) head.fail("a statement of a MySQL dump");

    const std::string text = take_statement();
    if (session_.read_statement({text, session_.context()})) return;
    for (const sql::Effect& effect : sql::parse_statement(text, session_.context())) follow(effect);
  }

  void skip_statement() { window_.pass_statement(delimiter_, session_.context().sql_mode, nullptr); }

  std::string take_statement() {
    std::string text;
    window_.pass_statement(delimiter_, session_.context().sql_mode, &text);
    if (text.size() == Window::kMaxKeptBytes) throw DecodeError{"a statement other than INSERT is longer than 8 MiB"};
    return session_.to_utf8(text);
  }

  TableName read_table_name(sql::Lexer& head) const {
    // The session's database is in UTF-8 already.
    const std::string first = session_.to_utf8(head.name());
    if (!head.accept(".")) return {session_.context().database, first};
    return {first, session_.to_utf8(head.name())};
  }

  void read_delimiter() {
    window_.pass(std::string_view{"DELIMITER"}.size());
    const std::string line = window_.take_line();
    const size_t start = line.find_first_not_of(" \t");
    if (start == std::string::npos) throw DecodeError{"DELIMITER names no delimiter"};
    delimiter_ = line.substr(start, std::min(line.find_first_of(" \t", start) - start, kMaxDelimiterBytes));
  }

  void read_create_table(sql::Lexer& head) {
    head.accept("IF NOT EXISTS");
    const TableName name = read_table_name(head);
    // Older tools write a placeholder table for each view, inside this comment.
    if (window_.starts_with("/*!50001") || !handler_.wants(name)) return skip_statement();
    const std::string text = take_statement();
    Table table;
    try {
      table = sql::parse_create_table(text, session_.context());
    } catch (const DecodeError& error) {
      throw DecodeError{fmt::format("in the definition of {} that ends here, {}", name.text(), error.what())};
    }
    define(std::move(table));
  }

  void read_temporary_table(sql::Lexer& head) {
    head.accept("IF NOT EXISTS");
    if (const TableName name = read_table_name(head); known_.contains(name)) {
      throw DecodeError{fmt::format("a temporary table hides {}, which only a server can follow", name.text())};
    }
    skip_statement();
  }

  void define(Table table) {
    const Table& kept = definitions_.emplace_back(std::move(table));
    known_[kept.name].table = handler_.table(kept) ? &kept : nullptr;
  }

  // Rows that were handed over cannot be taken back, so a later statement that may change them ends the import.
  void follow(sql::Effect effect) {
    if (std::holds_alternative<sql::Redefined>(effect)) return;
    for (const TableName* name : sql::names_in(effect)) {
      const auto found = known_.find(*name);
      if (found == known_.end() || found->second.table == nullptr) continue;
      const auto [table, has_rows] = found->second;
      const auto* const altered = std::get_if<sql::Altered>(&effect);
      auto result = altered != nullptr ? sql::apply(*altered, *table) : std::nullopt;
      const bool keeps_rows = result && result->changed.empty() && result->dropped.empty() && result->renamed.empty();
      if ((has_rows && !keeps_rows) || (altered != nullptr && !result)) {
        throw DecodeError{fmt::format("a statement changes {} in a way that only a server can follow", name->text())};
      }
      if (result && result->table != *table) define(std::move(result->table));
    }
  }

  std::vector<size_t> read_columns(sql::Lexer& head, const Table& table) const {
    std::vector<size_t> places;
    if (!head.accept("(")) {
      places.resize(table.columns.size());
      std::iota(places.begin(), places.end(), 0);
      return places;
    }
    while (!head.accept(")")) {
      if (!places.empty()) head.expect(",");
      const std::string name = session_.to_utf8(head.name());
      const auto place = table.find(name);
      if (!place) throw DecodeError{fmt::format("{} has no column {}", table.name.text(), name)};
      if (std::ranges::count(places, *place) > 0) throw DecodeError{fmt::format("column {} is named twice", name)};
      places.push_back(*place);
    }
    return places;
  }

  void read_insert(sql::Lexer& head) {
    while (head.accept("LOW_PRIORITY|DELAYED|HIGH_PRIORITY|IGNORE|INTO")) {
    }
    if (head.done()) throw_cut();
    const TableName name = read_table_name(head);
    const auto found = known_.find(name);
    if (found == known_.end() && handler_.wants(name)) {
      skip_statement();
      throw DecodeError{
          fmt::format("the dump has rows of {} but no CREATE TABLE before them; make it without "
                      "--no-create-info",
                      name.text())};
    }
    rows_.reset();
    if (found == known_.end() || found->second.table == nullptr) {
      if (head.accept("VALUES|VALUE")) remember_head(head);
      return skip_statement();
    }
    const Table& table = *found->second.table;
    rows_.emplace(table, read_columns(head, table), session_);
    head.expect("VALUES|VALUE");
    if (head.peek().text != "(") head.fail("a row");
    found->second.has_rows = true;
    session_.note_rows(table);
    remember_head(head);
    read_rows();
  }

  void remember_head(const sql::Lexer& head) { last_head_.assign(window_.view().data(), head.peek().text.data()); }

  void read_rows() {
    if (!rows_) return skip_statement();
    window_.pass(last_head_.size());
    do {
      const Row row = rows_->read(window_);
      handler_.row(rows_->table(), row);
    } while (accept_comma());
    if (window_.accept(delimiter_)) return;
    if (!window_.ensure(delimiter_.size())) throw_cut();
    throw DecodeError{fmt::format("expected a comma or {} after a row of {}", delimiter_, rows_->table().name.text())};
  }

  bool accept_comma() {
    while (!window_.accept(",")) {
      if (window_.starts_with(delimiter_)) return false;
      window_.pass_spaces();
      if (!window_.accept_comment(comment_)) return window_.accept(",");
    }
    return true;
  }

  static constexpr size_t kMaxDelimiterBytes = 15;  // As in MySQL's client.

  Window window_;
  Handler& handler_;
  Session session_;
  std::string delimiter_ = ";";
  std::string comment_;
  std::deque<Table> definitions_;
  std::map<TableName, Known> known_;
  std::string last_head_;          // The last statement up to its first row, if it was an INSERT.
  std::optional<RowReader> rows_;  // For that INSERT, if its rows are wanted.
};

}  // namespace

Summary read(const Source& source, Handler& handler, const std::string& default_database) {
  return Reader{source, handler, default_database}.read();
}

}  // namespace tailrace::dump
