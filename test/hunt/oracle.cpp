#include "test/hunt/oracle.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace tailrace::test::hunt {
namespace {

std::string applied(const std::string& expression, const std::string& column) {
  return fmt::format(fmt::runtime(expression), column);
}

std::string filtered(const Selection& selection) {
  auto rows = selection.query.empty() ? selection.join.table : fmt::format("({}) q", selection.query);
  std::string fields;
  for (const auto& [field, sql] : selection.computed) fields += fmt::format(", {} AS {}", sql, field);
  Names conditions{"TRUE"};
  for (const auto& condition : {selection.server_where, selection.where_sql}) {
    if (!condition.empty()) conditions.push_back(condition);
  }
  if (selection.query.empty() && fields.empty() && conditions.size() == 1) return rows;
  return fmt::format("(SELECT {}.*{} FROM {} WHERE ({}))", selection.query.empty() ? rows : "q", fields, rows,
                     fmt::join(conditions, ") AND ("));
}

std::string join_clause(const Join& join, const std::string& rows, const std::string& outer, const std::string& alias) {
  Names equations;
  for (size_t i = 0; i < join.inner.size(); ++i)
    equations.push_back(fmt::format("{}.{} = {}.{}", outer, join.outer[i], alias, join.inner[i]));
  return fmt::format(" JOIN {} {} ON {}", rows, alias, fmt::join(equations, " AND "));
}

bool keeps(const Selection& selection, const std::string& column) {
  if (std::ranges::any_of(selection.computed, [&](const auto& field) { return field.first == column; })) return true;
  return selection.columns.empty() ? std::ranges::count(selection.exclude, column) == 0
                                   : std::ranges::count(selection.columns, column) > 0;
}

// As docs/types.md spells it.
std::string spell_id(const std::string& prefix, Names parts) {
  if (parts.size() > 1) {
    for (auto& part : parts) part = replace_all(replace_all(part, "%", "%25"), ":", "%3A");
  }
  auto id = fmt::format("{}{}", prefix, fmt::join(parts, ":"));
  if (!id.empty() && id.size() <= 512) return id;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(id.data()), id.size(), digest.data());
  return fmt::format("sha256:{:02x}", fmt::join(digest, ""));
}

}  // namespace

const Oracle::Columns& Oracle::columns(const std::string& table) {
  auto& known = columns_[table];
  if (known.empty()) known = box_.source->columns(box_.database, table);
  return known;
}

// The types of a query's columns are those of a view that lasts for a moment. MySQL does not log it.
const Oracle::Columns& Oracle::columns(const Selection& selection) {
  if (selection.query.empty() && selection.computed.empty()) return columns(selection.join.table);
  auto& known = columns_[filtered(selection)];
  if (!known.empty()) return known;
  const std::string unlogged = box_.source->scheme() == "mysql" ? "SET sql_log_bin = 0;" : "";
  box_.sql(fmt::format("{}CREATE VIEW described AS SELECT * FROM {} r", unlogged, filtered(selection)));
  known = box_.source->columns(box_.database, "described");
  box_.sql(unlogged + "DROP VIEW described");
  return known;
}

const ColumnReading& Oracle::column(const Selection& selection, const std::string& name) {
  const auto& all = columns(selection);
  const auto found = std::ranges::find(all, name, &ColumnReading::name);
  if (found == all.end())
    throw std::runtime_error(fmt::format("the oracle finds no column {}.{}", selection.name, name));
  return *found;
}

Names Oracle::key(const Selection& selection) {
  if (!selection.id.empty()) return selection.id;
  const auto& table = selection.join.table;
  auto by_place = columns(table);
  std::ranges::sort(by_place, {}, &ColumnReading::key_place);
  Names names;
  for (const auto& part : by_place) {
    if (part.key_place > 0) names.push_back(part.name);
  }
  if (names.empty()) throw std::runtime_error("the oracle finds no table with a key named " + table);
  return names;
}

std::string Oracle::key_cell(const Selection& selection, const std::string& alias) {
  Names parts;
  for (const auto& name : key(selection))
    parts.push_back(applied(column(selection, name).value, fmt::format("{}.{}", alias, name)));
  return fmt::format("CONCAT_WS(':', {})", fmt::join(parts, ", "));
}

Table Oracle::ask(const std::string& query) const {
  // A query that has lost a part of its GROUP BY in shrinking has no one result, and must fail.
  const auto* settings = box_.source->scheme() == "mysql" ? "SET time_zone = '+00:00', sql_mode = 'ONLY_FULL_GROUP_BY';"
                                                          : "SET TimeZone = 'UTC';";
  return box_.sql(settings + query);
}

Oracle::RowsByKey Oracle::rows(const Selection& selection) {
  const auto id = key(selection);
  Names cells{key_cell(selection, "r")};
  for (const auto& field : columns(selection)) cells.push_back(applied(field.value, field.name));
  for (const auto& part : id) cells.push_back(applied(column(selection, part).id, part));
  if (!selection.routing.empty()) cells.push_back(applied(column(selection, selection.routing).id, selection.routing));

  RowsByKey found;
  for (const auto& row : ask(fmt::format("SELECT {} FROM {} r", fmt::join(cells, ", "), filtered(selection)))) {
    auto cell = row.begin();
    if (found.contains(*cell)) throw std::runtime_error("two rows of " + selection.name + " have one id");
    auto& document = found[*cell++];
    document.source = {Json::Kind::object};
    for (const auto& field : columns(selection)) {
      if (*cell != "NULL" && keeps(selection, field.name)) document.source.set(field.name, field.convert(unhex(*cell)));
      ++cell;
    }
    Names parts;
    while (parts.size() < id.size()) parts.push_back(unhex(*cell++));
    document.id = spell_id(selection.id_prefix, parts);
    if (cell != row.end() && *cell != "NULL") document.routing = unhex(*cell);
  }
  for (const auto& embed : selection.embeds) add_embed(found, selection, embed);
  return found;
}

void Oracle::add_embed(RowsByKey& outer, const Selection& selection, const Selection& embed) {
  const bool is_linked = !embed.through.table.empty();
  auto joins = is_linked ? join_clause(embed.through, embed.through.table, "o", "l") : "";
  joins += join_clause(embed.join, filtered(embed), is_linked ? "l" : "o", "i");
  auto order = key(embed);
  if (!embed.order_by.empty()) order.insert(order.begin(), embed.order_by);
  const auto query = fmt::format("SELECT {}, {} FROM {} o{} ORDER BY i.{}", key_cell(selection, "o"),
                                 key_cell(embed, "i"), selection.join.table, joins, fmt::join(order, ", i."));

  const auto inner = rows(embed);
  std::map<std::string, std::vector<Json>> related;
  for (const auto& pair : ask(query)) related[pair.at(0)].push_back(inner.at(pair.at(1)).source);
  for (auto& [row, document] : outer) {
    const auto& items = related[row];
    if (embed.many) {
      document.source.set(embed.name, {.kind = Json::Kind::array, .items = items});
    } else if (!items.empty()) {
      document.source.set(embed.name, items.front());
    }
  }
}

Documents Oracle::documents(const Selection& rule) {
  Documents documents;
  for (auto& [row, document] : rows(rule)) documents.push_back(std::move(document));
  return documents;
}

}  // namespace tailrace::test::hunt
