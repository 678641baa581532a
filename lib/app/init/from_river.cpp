#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "lib/app/init/init.hpp"
#include "lib/app/init/river.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/config/values.hpp"
#include "lib/document/value.hpp"

namespace tailrace::init {
namespace {

namespace fs = std::filesystem;

constexpr std::array kDifferences{
    "Documents differ: a NULL is left out, where it was null.",
    "Documents differ: DATETIME and TIMESTAMP are written in UTC, with their fractions. If DATETIME values are not in "
    "UTC, set source.timezone.",
    "Documents differ: a SET is an array of labels, where it was one text, and an empty `list` is [], not [\"\"].",
    "Documents differ: DECIMAL keeps its exact digits, binary columns are Base64 and spatial ones GeoJSON.",
    "Documents differ: an UPDATE replaces the whole document. If other programs add fields, set write = \"update\".",
    "Ids differ where a key is binary (now hex), or a part of a composite key holds : or % (now %3A and %25)."};

config::Url river_server(const config::Section& top, const std::string& prefix, const std::string& scheme) {
  const std::string key = prefix + "_addr";
  const std::string address = top.text(key);
  if (address.starts_with('/')) top.fail(key, "is a Unix socket", "write a host and port there, or give --source");
  auto url = config::about(top.subject(key), [&] {
    return config::parse_url(address.find("://") == address.npos ? scheme + "://" + address : address);
  });
  if (url.user.empty()) {
    url.user = top.text(prefix + "_user", "");
    url.password = url.user.empty() ? "" : top.text(prefix + "_pass", "");
  }
  return url;
}

class Converter {
 public:
  explicit Converter(const fs::path& file) : river_{file} {}

  Draft convert(const UrlOverrides& urls, const std::stop_token& stop) && {
    const auto& top = river_.top;
    draft_.comment("Converted from go-mysql-elasticsearch's config. `tailrace check` tests it; see migrating.md.");
    for (const std::string& unused : river_.unused_keys) draft_.note(unused);
    for (const char* difference : kDifferences) draft_.note(difference);

    const auto source = urls.source.empty() ? river_server(top, "my", "mysql")
                                            : config::about("--source", [&] { return config::parse_url(urls.source); });
    draft_.server("source", source);
    if (const auto id = top.integer("server_id", 0, 0, UINT32_MAX); id != 0) {
      draft_.note("server_id is the old service's, so stop that first, or remove the key to run both.");
      draft_.line(fmt::format("server_id = {}", id));
    }
    if (urls.sink.empty()) {
      draft_.server("sink", river_server(top, "es", top.flag("es_https", false) ? "https" : "http"));
    } else {
      draft_.sink_from_option(urls.sink);
    }
    write_state();
    write_http();
    draft_.line("");
    draft_.comment("An audit mends what no log shows. It also rewrites the old service's documents that differ.");
    draft_.propose("[audit]");
    draft_.propose("every = \"24h\"");
    look_at_tables(source, stop);
    for (const RiverRule& rule : river_.rules) write_rule(rule);
    return std::move(draft_);
  }

 private:
  // data_dir was relative to where the old service ran, which is most often one of these.
  fs::path data_folder(const fs::path& data_dir) const {
    for (const fs::path& base : {fs::current_path(), river_.top.folder(), river_.top.folder().parent_path()}) {
      if (std::error_code ignored; exists(base / data_dir / "master.info", ignored)) return base / data_dir;
    }
    return absolute(data_dir);
  }

  void write_state() {
    const std::string data_dir = river_.top.text("data_dir", "");
    if (data_dir.empty()) return;
    const fs::path folder = data_folder(data_dir).lexically_normal();
    draft_.line("\n[state]");
    draft_.set("path", folder.string());
    const fs::path file = folder / "master.info";
    if (std::error_code ignored; !exists(file, ignored)) {
      return draft_.note(fmt::format("There is no {}, and so no position. `tailrace sync` needs none.", file.string()));
    }
    try {
      const config::Section info{config::about("it", [&] { return config::read_text_file(file); }), file,
                                 config::Section::Dialect::foreign};
      draft_.note(fmt::format(
          "{0} stands at {1}:{2}. `tailrace sync` writes every row again; `tailrace sync --from {1}:{2}` carries on "
          "from there, and leaves the old documents as they are.",
          file.string(), info.text("bin_name"), info.integer("bin_pos", 4, 0, INT64_MAX)));
    } catch (const SetupError& error) {
      draft_.note(fmt::format("master.info gives no position ({}). `tailrace sync` needs none.", error.cause()));
    }
  }

  void write_http() {
    std::string address = river_.top.text("stat_addr", "");
    if (address.empty()) return;
    if (address.starts_with(':')) address.insert(0, "0.0.0.0");
    config::about(river_.top.subject("stat_addr"), [&] { return config::parse_address(address); });
    draft_.line("\n[http]");
    draft_.set("listen", address);
  }

  void look_at_tables(const config::Url& url, const std::stop_token& stop) try {
    const Config config{.source = {.host = url.address.host,
                                   .port = url.address.port.value_or(SourceConfig{}.port),
                                   .user = url.user,
                                   .password = url.password}};
    const auto database = open_database(config, stop);
    for (const TableName& name : database->list_tables()) {
      if (std::ranges::none_of(river_.rules, [&](const RiverRule& rule) { return took(rule, name); })) continue;
      if (auto table = database->describe(name)) tables_.push_back(std::move(*table));
    }
  } catch (const std::runtime_error& error) {
    draft_.line("");
    draft_.note(fmt::format("The rules were not fitted to their tables: {}", error.what()));
  }

  // The old service's patterns matched any part of a name.
  static bool took(const RiverRule& rule, const TableName& name) {
    return rule.schema == name.database &&
           (rule.pattern.empty() ? rule.table == name.table : RE2::PartialMatch(name.table, rule.pattern));
  }

  void write_rule(RiverRule rule) {
    std::vector<std::string> singled_out;
    for (const RiverRule& other : river_.rules) {
      const bool overlaps = !rule.pattern.empty() && other.pattern.empty() && took(rule, {other.schema, other.table});
      if (overlaps) singled_out.push_back(other.table);
    }
    draft_.line("\n[[rule]]");
    for (const Table& table : tables_) {
      if (took(rule, table.name) && std::ranges::count(singled_out, table.name.table) == 0) fit(rule, table);
    }
    draft_.set("database", rule.schema);
    draft_.set(rule.pattern.empty() ? "table" : "table_pattern", rule.pattern.empty() ? rule.table : rule.pattern);
    if (!singled_out.empty()) draft_.line("except_tables = " + toml_list(singled_out));
    if (river_.top.flag("skip_no_pk_table", false)) draft_.line("skip_keyless = true");
    if (!rule.index.empty()) draft_.set("index", rule.index);
    draft_.line(kDeleteGuard);
    write_address(rule);
    if (!rule.pipeline.empty()) draft_.set("pipeline", rule.pipeline);
    write_columns(rule);
  }

  // The old service ignored settings that did not fit a table, whereas tailrace would refuse the rule.
  void fit(RiverRule& rule, const Table& table) {
    if (!rule.pattern.empty() && !RE2::FullMatch(table.name.table, rule.pattern)) {
      draft_.note(fmt::format("{} also took {}. Here a pattern must match a whole name, so it is widened.",
                              rule.pattern, table.name.text()));
      rule.pattern = ".*(?:" + rule.pattern + ").*";
    }
    const auto is_absent = [&](const std::string& column) {
      if (table.find(column)) return false;
      draft_.note(fmt::format("{} has no column {}, so the rule does not name it.", table.name.text(), column));
      return true;
    };
    // An empty filter would let every column through.
    if (std::ranges::any_of(rule.filter, [&](const auto& column) { return table.find(column).has_value(); })) {
      std::erase_if(rule.filter, is_absent);
    }
    std::erase_if(rule.fields, [&](const Field& field) { return is_absent(field.column); });
    for (Field& field : rule.fields) {
      if (!ValueWriter::fits(table.columns[table.find(field.column).value()], field.type)) {
        field.type = FieldType::natural;
      }
    }
  }

  void write_address(const RiverRule& rule) {
    if (!rule.id.empty()) draft_.line("id = " + toml_list(rule.id));
    const auto index_of = [](const RiverRule& one) { return one.index.empty() ? lower_case(one.table) : one.index; };
    const auto type_of = [&](const RiverRule& one) { return one.type.empty() ? index_of(one) : one.type; };
    const auto shares_index = [&](const RiverRule& other) {
      return !(other.index.empty() && !other.pattern.empty()) && index_of(other) == index_of(rule) &&
             type_of(other) != type_of(rule);
    };
    if (std::ranges::any_of(river_.rules, shares_index)) {
      draft_.note(fmt::format("{} held several types, which indices no longer have. The ids of {} now start with {}-.",
                              index_of(rule), rule.table, type_of(rule)));
      draft_.set("id_prefix", type_of(rule) + "-");
    } else if (!rule.type.empty() && !std::exchange(told_of_types_, true)) {
      draft_.note("rule.type has no meaning here: indices no longer have types.");
    }
    if (rule.parent.empty()) return;
    draft_.note(
        fmt::format("The parent of {} becomes its routing. For has_parent queries, give its rule and the "
                    "parent's a `join` in place of that.",
                    rule.table));
    draft_.set("routing", rule.parent);
  }

  void write_columns(const RiverRule& rule) {
    std::vector<std::string> columns;
    const auto is_kept = [&](const std::string& name) {
      return std::ranges::any_of(columns, [&](const std::string& kept) { return equal_ignoring_case(kept, name); });
    };
    for (const std::string& column : rule.filter) {
      if (!is_kept(column)) columns.push_back(column);
    }
    if (!columns.empty()) draft_.line("columns = " + toml_list(columns));
    for (const Field& field : rule.fields) {
      std::vector<std::string> parts;
      if (!field.as.empty()) parts.push_back("as = " + toml_text(field.as));
      if (field.type != FieldType::natural) {
        parts.push_back("type = " + toml_text(field.type == FieldType::list ? "list" : "epoch_seconds"));
      }
      if (parts.empty() || !(columns.empty() || is_kept(field.column))) continue;
      draft_.line(fmt::format("fields.{} = {{ {} }}", toml_key(field.column), fmt::join(parts, ", ")));
    }
  }

  const River river_;
  std::vector<Table> tables_;  // Those of the rules; none if the source does not answer.
  Draft draft_;
  bool told_of_types_ = false;
};

}  // namespace

Draft from_river(const std::filesystem::path& file, const UrlOverrides& urls, const std::stop_token& stop) {
  return Converter{file}.convert(urls, stop);
}

}  // namespace tailrace::init
