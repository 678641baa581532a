#include "protocol/dump/session.hpp"

#include "protocol/charset.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/dump/scan.hpp"

namespace tailrace::dump {
namespace {

// Dumps keep a dozen settings in variables, to put them back later.
constexpr size_t kMaxVariables = 256;
constexpr size_t kMaxVariableBytes = 1024;

// A user variable's name keeps its "@", and a global variable's name starts with "global.".
std::string read_variable(sql::Lexer& in) {
  if (!in.accept("@ @") && in.accept("@")) return '@' + lower_case(in.name_or_string());
  const bool global = in.at("GLOBAL|PERSIST");
  if (in.accept("GLOBAL|PERSIST|SESSION|LOCAL")) in.accept(".");
  return (global ? "global." : "") + lower_case(in.name());
}

uint64_t mode_bits(const std::string& modes) {
  const auto has = [list = ',' + modes + ','](const std::string& mode) {
    return list.find(',' + mode + ',') != std::string::npos;
  };
  // Each of the modes that imitate another database has ANSI_QUOTES in it.
  const bool ansi = has("ansi_quotes") || has("ansi") || has("postgresql") || has("oracle") || has("mssql") ||
                    has("db2") || has("maxdb");
  return (ansi ? sql::mode::kAnsiQuotes : 0) | (has("no_backslash_escapes") ? sql::mode::kNoBackslashEscapes : 0);
}

}  // namespace

Session::Session(const std::string& default_database)
    : context_{.database = default_database}, database_chosen_{!default_database.empty()} {}

void Session::read_comment(std::string_view text) {
  static constexpr std::string_view kDatabase = " Database: ";
  if (text.starts_with(" MySQL dump ") || text.starts_with(" MariaDB dump ")) {
    check_closed();
    awaits_closing_line_ = true;
    position_.note_header(text);
  } else if (text.starts_with(" Dump completed")) {
    awaits_closing_line_ = false;
  } else if (text.starts_with(" WHERE: ")) {
    summary_.filtered = true;
  } else if (text.starts_with(" Server version")) {
    summary_.mariadb = context_.mariadb = text.find("MariaDB") != std::string_view::npos;
  } else if (text.starts_with(" Host: ")) {
    const size_t label = text.find(kDatabase);
    if (!database_chosen_ && label != std::string_view::npos) context_.database = text.substr(label + kDatabase.size());
  } else if (text.starts_with(" CHANGE MASTER TO ") || text.starts_with(" CHANGE REPLICATION SOURCE TO ") ||
             text.starts_with(" SET GLOBAL gtid_slave_pos=") || text.starts_with(" SET @@GLOBAL.GTID_PURGED=")) {
    read_statement({text, context_});
  }
}

bool Session::read_statement(sql::Lexer in) {
  if (in.accept("USE")) {
    context_.database = in.name();
    database_chosen_ = true;
    if (!in.done()) in.fail("the end of USE");

  } else if (in.accept("CHANGE")) {
    read_coordinates(in);
  } else if (!in.at("SET STATEMENT") && in.accept("SET")) {
    do {
      read_assignment(in);
      while (!in.done() && !in.at(",")) in.skip();
    } while (in.accept(","));
  } else {
    return false;
  }
  return true;
}

void Session::read_assignment(sql::Lexer& in) {
  if (in.accept("NAMES|CHARSET") || in.accept("CHARACTER SET")) {
    assign("character_set_client", lower_case(in.name_or_string()));
    if (summary_.first_charset.empty()) summary_.first_charset = charset();
    return;
  }
  const std::string name = read_variable(in);
  in.accept(":");
  if (!in.accept("=")) return;
  if (!in.accept("IFNULL (")) return assign(name, read_value(in));
  // HeidiSQL puts settings back in this way.
  const std::string value = read_value(in);
  const std::string otherwise = in.accept(",") ? read_value(in) : "";
  assign(name, value.empty() ? otherwise : value);
  while (!in.done() && !in.accept(")")) in.skip();
}

std::string Session::read_value(sql::Lexer& in) const {
  if (in.at("@")) return variable(read_variable(in));
  std::string value;
  if (in.accept("DEFAULT")) return value;
  while (in.peek().is_name() || in.peek().kind == sql::Token::Kind::string) value += in.name_or_string();
  return lower_case(value);
}

std::string Session::exchange_charset(const std::string& name) {
  return std::exchange(variables_["character_set_client"], name);
}

void Session::assign(const std::string& name, const std::string& value) {
  if (name == "global.gtid_purged" || name == "global.gtid_slave_pos") {
    std::string gtids = value;
    std::erase_if(gtids, [](char c) { return c == '+' || sql::is_space(c); });
    if (name == "global.gtid_purged") return position_.note_mysql_gtids(gtids);
    summary_.mariadb = true;
    return position_.note_mariadb_gtids(gtids);
  }
  if (name == "time_zone" && summary_.first_zone.empty()) summary_.first_zone = value;
  if (name == "sql_mode") {
    context_.sql_mode = mode_bits(value);
  } else if (name != "character_set_client" && name != "time_zone" && variables_.size() >= kMaxVariables &&
             !variables_.contains(name)) {
    return;
  }
  variables_[name.substr(0, kMaxVariableBytes)] = value.substr(0, kMaxVariableBytes);
}

void Session::read_coordinates(sql::Lexer& in) {
  std::string file;
  std::optional<uint64_t> offset;
  while (!in.done()) {
    if (in.accept("MASTER_LOG_FILE|SOURCE_LOG_FILE =")) {
      file = in.string();
    } else if (in.accept("MASTER_LOG_POS|SOURCE_LOG_POS =")) {
      if (!read_whole(in.peek().text, offset.emplace())) in.fail("a binlog offset");
    } else {
      in.next();
    }
  }
  if (offset) position_.note_coordinates(file, *offset);
}

void Session::note_rows(const Table& table) {
  position_.note_rows();
  const std::string zone = variable("time_zone");
  if (zone.empty() || zone == "system") summary_.zone_declared = false;

  // Text is exact in utf8mb4. It is also exact as raw bytes, if the definition names the character set.
  const std::string declared = variable("character_set_client");
  if (declared == "utf8mb4" || (declared == "binary" && !table.charset.empty())) return;
  if (declared.empty() || declared == "default") {
    summary_.charset_declared = false;
    summary_.text_flaw = "a dump that declares no character set may have a ? in place of any character";
  } else if (declared == "binary") {
    summary_.text_flaw = "the dump holds text as bytes, and leaves out the character set of " + table.name.text();
  } else {
    summary_.text_flaw = "a dump in " + charset() + " has a ? for each character that it cannot spell";
  }
}

void Session::check_closed() const {
  if (awaits_closing_line_) throw DecodeError{"the dump has no \"-- Dump completed\" line, so it is incomplete"};
}

Summary Session::finish() const {
  check_closed();
  Summary summary = summary_;
  position_.summarize(summary);
  return summary;
}

std::string Session::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? std::string{} : found->second;
}

std::string Session::charset() const {
  const std::string name = variable("character_set_client");
  if (name == "utf8") return "utf8mb3";
  return name.empty() || name == "default" ? "utf8mb4" : name;
}

std::optional<std::chrono::minutes> Session::zone_offset() const {
  const std::string text = variable("time_zone");
  const std::string_view zone = text;
  if (zone.empty() || zone == "system" || zone == "utc" || zone == "etc/utc" || zone == "gmt") {
    return std::chrono::minutes{0};
  }
  const size_t colon = zone.find(':');
  uint8_t hours = 0;
  uint8_t minutes = 0;
  if ((zone[0] != '+' && zone[0] != '-') || colon == std::string_view::npos ||
      !read_whole(zone.substr(1, colon - 1), hours) || !read_whole(zone.substr(colon + 1), minutes)) {
    return std::nullopt;
  }
  return std::chrono::minutes{(zone[0] == '-' ? -1 : 1) * (hours * 60 + minutes)};
}

std::string Session::to_utf8(std::string_view text) const {
  const Charset* const from = Charset::find(charset());
  Buffer converted;
  return std::string{from != nullptr && !from->is_utf8() && from->to_utf8(text, converted) ? converted.view() : text};
}

}  // namespace tailrace::dump
