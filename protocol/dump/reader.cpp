#include "protocol/dump/reader.hpp"

#include <fmt/core.h>

#include <numeric>

#include "protocol/decode_error.hpp"
#include "protocol/dump/client_lines.hpp"
#include "protocol/dump/definitions.hpp"
#include "protocol/dump/place.hpp"
#include "protocol/dump/row_reader.hpp"
#include "protocol/dump/scan.hpp"
#include "protocol/dump/text_reader.hpp"
#include "protocol/sql/create_table.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::dump {
namespace {

// Room for an INSERT up to its first row, with the 4096 columns that a table may have.
constexpr size_t kMaxHeadBytes = 320 << 10;
constexpr size_t kMaxClientLineBytes = 4200;  // Room for any path.

constexpr std::string_view kKnownStatements =
    "SET|USE|CHANGE|CREATE|DROP|ALTER|LOCK|UNLOCK|START|STOP|BEGIN|COMMIT|FLUSH|RESET|PREPARE|EXECUTE|"
    "DEALLOCATE|GRANT|REVOKE|INSTALL|UNINSTALL|ANALYZE|OPTIMIZE|CALL|TRUNCATE|DELETE|UPDATE|RENAME|LOAD|IF";

// What a file shares with those that it reads by `source`.
struct Shared {
  Handler& handler;
  Session session;
  Definitions definitions{handler};
  std::string delimiter = ";";
  bool has_statement = false;
  bool has_rows = false;
};

class Reader {
 public:
  Reader(const Source& source, Shared& shared) : window_{source}, shared_{shared} {}

  const Window& window() const { return window_; }

  void read() {
    window_.detect_line_ends();
    while (at_statement()) read_statement();
  }

 private:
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
    if (read_client_line()) return;
    shared_.has_statement = true;
    sql::Lexer head{window_.view(), session_.context()};
    if (head.accept("INSERT|REPLACE")) return read_insert(head);
    if (equal_ignoring_case(head.peek().text, "DELIMITER")) return read_delimiter();
    if (head.accept("CREATE TABLE") || head.accept("CREATE OR REPLACE TABLE")) return read_create_table(head);
    if (head.accept("CREATE TEMPORARY TABLE") || head.accept("CREATE OR REPLACE TEMPORARY TABLE"))
      return read_temporary_table(head);
    if (head.at("LOAD DATA")) return read_load_data();
    if (head.at("SELECT|SHOW|DO")) return skip_statement();
    if (!head.done() && !head.at(kKnownStatements)) head.fail("a statement of a MySQL dump");

    const std::string text = take_statement();
    if (session_.read_statement({text, session_.context()})) return;
    for (const sql::Effect& effect : sql::parse_statement(text, session_.context())) definitions_.follow(effect);
  }

  // These end with their line, and need no delimiter.
  bool read_client_line() {
    const std::string_view ahead = window_.view().substr(0, kMaxClientLineBytes);
    const std::string_view line = trimmed(ahead.substr(0, ahead.find_first_of("\r\n")));
    if (is_tools_warning(line)) {
      window_.take_line();
      window_.pass_spaces();
      window_.detect_line_ends();
      return true;
    }
    auto file = argument_of("source", line, delimiter_);
    if (!file) file = argument_of("\\.", line, delimiter_);
    if (file) {
      read_file(std::string{*file}, [&](const Source& source) {
        Reader inner{source, shared_};
        with_line(inner.window(), [&] { inner.read(); });
      });
    } else if (const auto name = argument_of("use", line, delimiter_);
               name && !name->empty() &&
               std::ranges::all_of(*name, [](char c) { return sql::is_word_byte(c) || c == '`'; })) {
      session_.read_statement({session_.to_utf8(line), session_.context()});
    } else {
      return false;
    }
    window_.pass(line.size());
    return true;
  }

  void read_file(const std::string& name, const std::function<void(const Source&)>& read) {
    handler_.open(name, [&](const Source& source) { with_file(name, [&] { read(source); }); });
  }

  void read_load_data() {
    shared_.has_rows = true;
    const std::string text = take_statement();
    sql::Lexer in{text, session_.context()};
    in.expect("LOAD DATA");
    while (in.accept("LOW_PRIORITY|CONCURRENT|LOCAL")) {
    }
    in.expect("INFILE");
    const std::string file = in.string();
    in.accept("REPLACE|IGNORE");
    in.expect("INTO TABLE");
    const auto* const known = definitions_.find_for_rows(in.table_name());
    if (known == nullptr) return;
    const TextFormat format = read_text_format(in);
    read_file(file, [&](const Source& source) { read_text(source, handler_, *known->table, format, session_); });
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
    definitions_.define(std::move(table));
  }

  void read_temporary_table(sql::Lexer& head) {
    head.accept("IF NOT EXISTS");
    if (const TableName name = read_table_name(head); definitions_.find(name) != nullptr) {
      throw DecodeError{fmt::format("a temporary table hides {}, which only a server can follow", name.text())};
    }
    skip_statement();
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
      add_place(table, session_.to_utf8(head.name()), places);
    }
    return places;
  }

  void read_insert(sql::Lexer& head) {
    shared_.has_rows = true;
    while (head.accept("LOW_PRIORITY|DELAYED|HIGH_PRIORITY|IGNORE|INTO")) {
    }
    if (head.done()) throw_cut();
    const TableName name = read_table_name(head);
    // A name that the end of the dump cuts short is no table without a definition.
    if (head.done()) throw_cut();
    const auto* const known = definitions_.find_for_rows(name);
    rows_.reset();
    if (known == nullptr) {
      if (head.accept("VALUES|VALUE")) remember_head(head);
      return skip_statement();
    }
    const Table& table = *known->table;
    rows_.emplace(table, read_columns(head, table), session_);
    head.expect("VALUES|VALUE");
    if (head.peek().text != "(") head.fail("a row");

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
    if (equal_ignoring_case(window_.view().substr(0, 2), "ON")) return read_on_duplicate();
    throw DecodeError{fmt::format("expected a comma or {} after a row of {}", delimiter_, rows_->table().name.text())};
  }

  // Adminer can end each INSERT with this clause, to the effect of REPLACE.
  void read_on_duplicate() {
    const std::string text = take_statement();
    sql::Lexer in{text, session_.context()};
    in.expect("ON DUPLICATE KEY UPDATE");
    do {
      const std::string column = in.name();
      if (!in.accept("= VALUES (") || in.name() != column || !in.accept(")"))
        in.fail("the inserted value of " + column);
    } while (in.accept(","));
    if (!in.done()) in.fail("the end of INSERT");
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
  Shared& shared_;
  Handler& handler_ = shared_.handler;
  Session& session_ = shared_.session;
  Definitions& definitions_ = shared_.definitions;
  std::string& delimiter_ = shared_.delimiter;
  std::string comment_;
  std::string last_head_;          // The last statement up to its first row, if it was an INSERT.
  std::optional<RowReader> rows_;  // For that INSERT, if its rows are wanted.
};

}  // namespace

Summary read(const Source& source, Handler& handler, const std::string& default_database, Statements statements) {
  Shared shared{handler, Session{default_database}};
  Reader reader{source, shared};
  return with_line(reader.window(), [&] {
    reader.read();
    Summary summary = shared.session.finish();
    summary.has_rows = shared.has_rows;
    if (!shared.has_statement && statements == Statements::required) throw DecodeError{"the dump holds no statement"};
    return summary;
  });
}

}  // namespace tailrace::dump
