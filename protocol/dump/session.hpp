#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/dump/reader.hpp"
#include "protocol/dump/recorded_position.hpp"
#include "protocol/sql/context.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::dump {

// What a dump's comments, SET, USE and CHANGE statements say about the rest of it.
class Session {
 public:
  explicit Session(const std::string& default_database);

  void read_comment(std::string_view text);
  // Returns false for a statement of another kind.
  bool read_statement(sql::Lexer in);
  // Does what SET does. The name and the value are in lower case.
  void assign(const std::string& name, const std::string& value);
  // Sets the character set, and returns the one before. It is empty if none is declared.
  std::string exchange_charset(const std::string& name);
  // Rows of this table follow, under the settings as they now stand.
  void note_rows(const Table& table);
  // Records why text may differ from the table's.
  void doubt_text(std::string why) { summary_.text_flaw = std::move(why); }
  // Throws if the dump has a header, but no "-- Dump completed" line after it.
  Summary finish() const;

  const sql::Context& context() const { return context_; }
  // The character set of statements and their strings. Under "binary", each value is in its column's character set.
  std::string charset() const;
  // How far the dump's TIMESTAMP values are ahead of UTC. Returns nothing for a named zone.
  std::optional<std::chrono::minutes> zone_offset() const;
  // Converts names and definitions from the session's character set.
  std::string to_utf8(std::string_view text) const;

 private:
  void read_assignment(sql::Lexer& in);
  std::string read_value(sql::Lexer& in) const;
  void read_coordinates(sql::Lexer& in);
  void check_closed() const;
  std::string variable(const std::string& name) const;

  sql::Context context_;
  Summary summary_;
  RecordedPosition position_;
  std::map<std::string, std::string> variables_;
  bool database_chosen_;
  bool awaits_closing_line_ = false;
};

}  // namespace tailrace::dump
