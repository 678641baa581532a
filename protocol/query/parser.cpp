#include "protocol/query/parser.hpp"

#include "protocol/query/expression.hpp"
#include "protocol/query/limits.hpp"

namespace tailrace::query {
namespace {

// Reads one range of tokens, from the left. What is in brackets gets a parser of its own.
class Parser {
 public:
  Parser(const Text& text, Range range, size_t& depth)
      : text_{text}, at_{range.from}, end_{range.to}, depth_{depth}, level_{depth} {}

  syntax::Query query() {
    syntax::Query query;
    if (accept("with")) read_ctes(query);
    query.operands.push_back(operand());
    while (at("union intersect except")) {
      if (!at("union") || !text_.is(at_ + 1, "all")) query.compares_rows = true;
      ++at_;
      accept("all distinct");
      query.operands.push_back(operand());
    }
    if (accept_with_by("order")) scan_expression(text_, clause(), depth_, query.order_and_limit);
    while (accept("limit offset fetch")) {
      query.limited = true;
      scan_expression(text_, clause(), depth_, query.order_and_limit);
    }
    expect_end();
    return query;
  }

 private:
  bool at(std::string_view choices) const { return at_ < end_ && text_.is(at_, choices); }
  bool accept(std::string_view choices) {
    if (!at(choices)) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view choices) {
    if (!accept(choices)) text_.fail(at_);
  }
  bool accept_with_by(std::string_view word) {
    if (!accept(word)) return false;
    expect("by");
    return true;
  }
  void expect_end() const {
    if (at_ != end_) text_.fail(at_);
  }
  std::string name() {
    if (at_ >= end_ || !text_.is_name(at_)) text_.fail(at_);
    return text_.name(at_++);
  }
  Range brackets() {
    if (!at("(")) text_.fail(at_);
    const Range inside = text_.inside(at_);
    at_ = inside.to + 1;
    return inside;
  }
  // The first word of each part, which drops the types in (a int, b text).
  std::vector<std::string> names_in_brackets() {
    std::vector<std::string> names;
    for (const Range part : text_.split(brackets())) {
      if (!text_.is_name(part.from)) text_.fail(part.from);
      names.push_back(text_.name(part.from));
    }
    return names;
  }
  std::shared_ptr<const syntax::Query> query_in_brackets() {
    return std::make_shared<const syntax::Query>(parse_query(text_, brackets(), depth_));
  }

  // Some of these words are not reserved by every server, so the tokens after them decide.
  bool at_clause() const {
    if (text_.is(at_ - 1, "as")) return false;
    if (at("from")) return !text_.is(at_ - 1, "distinct") || !text_.is(at_ - 2, "is not");
    if (at("group order")) return text_.is(at_ + 1, "by");
    if (at("window")) return text_.is(at_ + 2, "as") && text_.is(at_ + 3, "(");
    if (at("offset") && text_.mysql()) return text_.is(at_ + 2, "row rows");
    if (at("qualify lock procedure minus")) return text_.mysql();
    return at("where having limit offset fetch union intersect except for into");
  }
  bool at_join() const {
    if (at("left right")) return text_.is(at_ + 1, "join outer");
    return at("join inner cross natural") || at(text_.mysql() ? "straight_join" : "full");
  }
  // Moves past the expressions of a clause, or past the condition of a join.
  Range clause(bool of_join = false) {
    const size_t from = at_;
    while (at_ < end_ && !at_clause() && !(of_join && (at_join() || at(", on using")))) at_ = text_.after(at_);
    return {from, at_};
  }

  void read_ctes(syntax::Query& query) {
    query.recursive = accept("recursive");
    do {
      syntax::Cte& cte = query.ctes.emplace_back(syntax::Cte{name()});
      if (at("(")) cte.column_names = names_in_brackets();
      expect("as");
      accept("not");
      accept("materialized");
      cte.query = query_in_brackets();
    } while (accept(","));
  }

  syntax::Query operand() {
    if (at("(")) return parse_query(text_, brackets(), depth_);
    syntax::Query query;
    syntax::Block& block = query.block.emplace();
    if (accept("values")) {
      read_values(block);
    } else if (accept("table")) {
      block.items.push_back({syntax::Name{.star = true}});
      block.from = table();
    } else {
      expect("select");
      read_select(block);
    }
    return query;
  }

  void read_values(syntax::Block& block) {
    do {
      accept("row");
      const Range row = brackets();
      block.items.resize(text_.split(row).size());
      scan_expression(text_, row, depth_, block.others);
    } while (accept(","));
  }

  void read_select(syntax::Block& block) {
    read_modifiers(block);
    const Range items = clause();
    scan_expression(text_, items, depth_, block.others);
    for (const Range item : text_.split(items)) block.items.push_back(select_item(item));
    if (accept("from")) {
      block.from = from_list();
      block.where_place = {text_.end_of(at_ - 1), text_.end_of(at_ - 1)};
    }
    if (accept("where")) {
      const Range condition = clause();
      if (condition.size() == 0) text_.fail(at_);
      scan_condition(text_, condition, depth_, block.where);
      block.where_place = {text_.begin_of(condition.from), text_.end_of(condition.to - 1)};
    }
    if (accept_with_by("group")) read_groups(block);
    if (accept("having")) scan_expression(text_, clause(), depth_, block.others);
    if (accept("window")) read_windows(block);
  }

  void read_modifiers(syntax::Block& block) {
    constexpr std::string_view kOfMysql =
        "all distinct distinctrow high_priority straight_join sql_small_result sql_big_result sql_buffer_result "
        "sql_cache sql_no_cache sql_calc_found_rows";
    while (accept(text_.mysql() ? kOfMysql : "all distinct")) {
      if (text_.is(at_ - 1, "distinct distinctrow")) block.distinct = true;
    }
    if (!accept("on")) return;
    const Range terms = brackets();
    block.distinct_on = parse_terms(text_, terms);
    scan_expression(text_, terms, depth_, block.others);
  }

  syntax::SelectItem select_item(const Range range) const {
    if (auto column = bare_name(text_, range)) {
      const std::string own = column->star ? "" : column->parts.back();
      return {std::move(column), own, own};
    }
    if (range.size() < 2) return {};
    const size_t last = range.to - 1;
    const bool has_as = text_.is(last - 1, "as");
    std::string alias;
    if (text_.is_name(last)) {
      alias = text_.name(last);
    } else if (text_.mysql() && text_.token(last).kind == Token::Kind::string) {
      alias = name_of({Token::Kind::quoted_name, text_.token(last).text}, text_.dialect());
    }
    if (alias.empty() || (!has_as && (!text_.is_name(last) || text_.is(last, "isnull notnull")))) {
      return {.likely_name = alias};
    }
    auto column = bare_name(text_, {range.from, has_as ? last - 1 : last});
    const bool certain = has_as || column;
    return {std::move(column), certain ? alias : "", alias};
  }

  void read_groups(syntax::Block& block) {
    accept("all distinct");
    const Range terms = clause();
    for (size_t place = terms.from; place < terms.to; ++place) {
      if (text_.is(place, "rollup cube sets")) block.grouping_sets = true;
      if (text_.opens_query(place)) place = text_.after(place) - 1;
    }
    block.group_by = parse_terms(text_, terms);
    scan_expression(text_, terms, depth_, block.others);
  }

  void read_windows(syntax::Block& block) {
    do {
      std::string window = name();
      expect("as");
      const Range definition = brackets();
      block.named_windows.emplace_back(std::move(window), parse_window(text_, definition));
      scan_expression(text_, definition, depth_, block.others);
    } while (accept(","));
  }

  // A comma binds more loosely than JOIN.
  syntax::From from_list() {
    syntax::From list;
    do {
      list.joins.push_back({.right = join_chain()});
    } while (accept(","));
    return list.joins.size() == 1 ? std::move(list.joins[0].right) : std::move(list);
  }

  syntax::From join_chain() {
    syntax::From chain;
    chain.joins.push_back({.right = table()});
    while (at_join()) chain.joins.push_back(join());
    return chain.joins.size() == 1 ? std::move(chain.joins[0].right) : std::move(chain);
  }

  syntax::Join join() {
    using Kind = syntax::Join::Kind;
    syntax::Join join{.natural = accept("natural")};
    join.kind = at("left") ? Kind::left : at("right") ? Kind::right : at("full") ? Kind::full : Kind::inner;
    const bool needs_condition = !join.natural && (text_.mysql() ? join.kind != Kind::inner : !at("cross"));
    accept("left right full inner cross");
    accept("outer");
    expect("join straight_join");
    join.right = table();
    if (join.natural) return join;
    if (accept("on")) {
      scan_condition(text_, clause(true), depth_, join.on);
    } else if (accept("using")) {
      join.using_columns = names_in_brackets();
    } else if (needs_condition) {
      text_.fail(at_);
    }
    return join;
  }

  syntax::From table() {
    using Kind = syntax::From::Kind;
    if (at("(") && !text_.opens_query(at_)) {
      Parser inner{text_, brackets(), depth_};
      syntax::From joined = inner.from_list();
      inner.expect_end();
      return joined;
    }
    // MySQL 5.7 and MariaDB allow a table of this name.
    syntax::From from{.lateral = (!text_.mysql() || text_.is(at_ + 1, "(")) && accept("lateral")};
    if (at("(")) {
      from.kind = Kind::derived;
      from.query = query_in_brackets();
    } else if (text_.mysql() && accept("dual")) {
      return from;
    } else {
      read_table_name(from);
    }
    read_alias(from);
    while (text_.mysql() && accept("use force ignore")) skip_index_hint();
    return from;
  }

  void read_table_name(syntax::From& from) {
    if (!text_.mysql() && accept("only") && at("(")) text_.fail(at_);
    const size_t first = at_;
    from.kind = syntax::From::Kind::named;
    from.name.table = name();
    while (accept(".")) from.name = {from.name.table, name()};
    for (size_t place = first; place < at_; ++place) from.qualifier += text_.token(place).text;
    if (at("(")) {
      from.kind = syntax::From::Kind::function;
      from.lateral = true;
      scan_expression(text_, {first, brackets().to + 1}, depth_, from.call);
      if (accept("with")) expect("ordinality");
    } else if (text_.mysql() && accept("partition")) {
      brackets();
    }
  }

  void read_alias(syntax::From& from) {
    if (!accept("as")) {
      const bool is_keyword = at_clause() || at_join() || at("on using") || (text_.mysql() && at("use force ignore"));
      if (at_ == end_ || !text_.is_name(at_) || is_keyword) return;
    }
    from.qualifier = text_.token(at_).text;
    from.alias = name();
    if (at("(")) from.column_names = names_in_brackets();
  }

  void skip_index_hint() {
    expect("index key");
    if (accept("for") && !accept("join") && !accept_with_by("order group")) text_.fail(at_);
    brackets();
  }

  const Text& text_;
  size_t at_;
  size_t end_;
  size_t& depth_;
  Level level_;
};

}  // namespace

syntax::Query parse_query(const Text& text, Range range, size_t& depth) { return Parser{text, range, depth}.query(); }

}  // namespace tailrace::query
