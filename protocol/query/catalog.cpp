#include "protocol/query/catalog.hpp"

#include <algorithm>

#include "protocol/query/keywords.hpp"
#include "protocol/query/text.hpp"

namespace tailrace::query {
namespace {

// The tokens but the blanks, with those of the comments that MySQL runs in their place.
std::vector<Token> tokens_that_run(std::string_view sql, Dialect dialect) {
  std::vector<Token> tokens;
  for (const Token& token : tokenize(sql, dialect)) {
    const bool runs = dialect == Dialect::mysql && token.kind == Token::Kind::unknown && token.text.starts_with("/*");
    const size_t code = runs ? token.text.find_first_not_of("0123456789", token.text.find('!') + 1) : 0;
    if (runs && code != std::string_view::npos) {
      std::ranges::copy(tokenize(token.text.substr(code), dialect), std::back_inserter(tokens));
    } else {
      tokens.push_back(token);
    }
  }
  std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::blank; });
  return tokens;
}

// Returns what may be a table, and adds the functions to the structure.
std::set<TableName> possible_tables(std::string_view sql, Dialect dialect, Structure& structure) {
  const std::vector<Token> tokens = tokens_that_run(sql, dialect);
  const auto text = [&](size_t at) { return at < tokens.size() ? tokens[at].text : ""; };
  const auto is_name = [&](size_t at) {
    return at < tokens.size() && (tokens[at].kind == Token::Kind::word || tokens[at].kind == Token::Kind::quoted_name);
  };
  std::set<TableName> names;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind == Token::Kind::unknown) structure.hidden.insert({"", std::string{text(at)}});
    if (!is_name(at)) continue;
    const bool qualified = text(at - 1) == "." && is_name(at - 2);
    const TableName name{qualified ? name_of(tokens[at - 2], dialect) : "", name_of(tokens[at], dialect)};
    const std::string word = qualified ? "" : lower_case(text(at));
    if (text(at + 1) == "(" ? !is_among(word, keywords::kBeforeBracket) : is_among(word, keywords::kClock)) {
      structure.functions.insert({name.database, lower_case(name.table)});
    }
    if (text(at + 1) != "(") names.insert(name);
    // MySQL also takes .name for a table, so the word before the dot may be FROM.
    if (qualified && dialect == Dialect::mysql && text(at - 2).end() != text(at - 1).begin())
      names.insert({"", name.table});
  }
  return names;
}

}  // namespace

const Relation* Catalog::find(TableName name, const Table* view) {
  // PostgreSQL prints a view's names for the search path of the session that asks.
  if (name.database.empty() && view != nullptr && dialect_ == Dialect::mysql) name.database = view->name.database;
  auto found = known_.find(name);
  if (found == known_.end()) found = known_.emplace(name, resolve_(name)).first;
  return found->second && found->second->table ? &*found->second : nullptr;
}

void Catalog::read_every_name(std::string_view sql, const Table* view, const std::string& obstacle,
                              Structure& structure) {
  std::set<TableName> seen;
  for (std::vector<std::pair<std::string_view, const Table*>> waiting{{sql, view}}; !waiting.empty();) {
    const auto [text, owner] = waiting.back();
    waiting.pop_back();
    for (const TableName& name : possible_tables(text, dialect_, structure)) {
      const Relation* relation = find(name, owner);
      if (relation == nullptr || !seen.insert(relation->table->name).second) continue;
      const Table& table = *relation->table;
      if (!relation->is_view) {
        structure.reads.push_back(read_of_whole(table, obstacle));
        continue;
      }
      structure.views.insert(table.name);
      if (relation->definition.empty()) structure.hidden.insert(table.name);
      waiting.emplace_back(relation->definition, &table);
    }
  }
}

Read read_of_whole(const Table& table, const std::string& obstacle) {
  Read read{.table = table.name, .obstacle = obstacle};
  for (const Column& column : table.columns) read.columns.insert(column.name);
  return read;
}

}  // namespace tailrace::query
