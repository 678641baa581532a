#include "lib/source/postgres/logical/publication.hpp"

#include <fmt/format.h>

#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

using Obstacle = Member::Obstacle;

const std::string kInstall = "run `tailrace slot install`";
constexpr int kFirstWithPartitions = 13'00'00;
constexpr int kFirstWithGenerated = 18'00'00;

// In these queries, to_jsonb() reads the columns that older servers lack.
constexpr std::string_view kOptions = R"(
  SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT to_jsonb(p) @> '{"pubviaroot": true}'
    AND NOT to_jsonb(p) @> '{"pubgencols": "n"}'
  FROM pg_publication p WHERE pubname = $1)";

// Gives each table that stores rows of $2.$3. It locks none of them.
constexpr std::string_view kMembers = R"(
  WITH RECURSIVE family (member, path) AS (
    SELECT c.oid, ARRAY[c.oid] FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = $2 AND relname = $3
    UNION ALL
    SELECT inhrelid, path || inhrelid FROM family JOIN pg_class c ON c.oid = member AND relkind = 'p'
    JOIN pg_inherits ON inhparent = member
  )
  SELECT c.oid, nspname, relname, EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
    relkind <> 'r' OR relpersistence <> 'p',
    EXISTS (SELECT FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid WHERE pubname = $1
            AND prrelid = ANY (path) AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL),
    EXISTS (SELECT FROM pg_index WHERE indrelid = path[1] AND indisprimary AND indimmediate),
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND NOT indimmediate), relreplident = 'f'
  FROM family JOIN pg_class c ON c.oid = member AND relkind <> 'p' JOIN pg_namespace n ON n.oid = relnamespace)";

// Gives the columns of the tables $1, and whether each is in the index that serves as the replica identity.
constexpr std::string_view kMemberColumns = R"(
  SELECT attrelid, attname, atttypid, atttypmod, attgenerated,
    EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisvalid AND indimmediate
            AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
            AND attnum = ANY (indkey[0:indnkeyatts - 1]))
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
  WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped)";

SetupError missing_publication(const std::string& name) { return {"there is no publication " + name, kInstall}; }

}  // namespace

void require_publication(Connection& connection, const std::string& name) {
  if (connection.query(std::string{kOptions}, {name}).empty()) throw missing_publication(name);
}

Publication::Publication(Connection& connection, std::string name, const std::map<TableName, TableUse>& uses)
    : name_{std::move(name)}, server_version_{connection.server_version()} {
  const Rows options = connection.query(std::string{kOptions}, {name_});
  exists_ = !options.empty();
  has_right_options_ = exists_ && options[0].at(0) == "t";
  for (const auto& [root, use] : uses) add_members(connection, use);
}

void Publication::add_members(Connection& connection, const TableUse& use) {
  const TableName& root = use.table->name;
  std::vector<uint32_t> oids;
  std::set<uint32_t> logs_whole_rows;
  for (const auto& row : connection.query(std::string{kMembers}, {name_, root.database, root.table})) {
    const auto is = [&](size_t place) { return row.at(place) == "t"; };
    const uint32_t oid = oids.emplace_back(static_cast<uint32_t>(std::stoul(row.at(0))));
    if (const auto other = members_.find(oid); other != members_.end()) {
      throw SetupError{fmt::format("the rules read {} and {}, and one is a partition of the other", root.text(),
                                   other->second.root.text()),
                       "name only the partitioned table"};
    }
    members_[oid] = {.root = root,
                     .name = {row.at(1), row.at(2)},
                     .obstacle = is(3)   ? Obstacle::inherited
                                 : is(4) ? Obstacle::unlogged
                                         : Obstacle::none,
                     .is_published = is(5),
                     .has_identity = is(8),
                     .root_has_key = is(6),
                     .defers_keys = is(7),
                     .thin = use.key_columns};
    if (is(8)) logs_whole_rows.insert(oid);
  }
  std::set<uint32_t> has_virtual;
  for (const auto& row : connection.query(std::string{kMemberColumns}, {fmt::format("{{{}}}", fmt::join(oids, ","))})) {
    const auto oid = static_cast<uint32_t>(std::stoul(row.at(0)));
    Member& member = members_.at(oid);
    const std::string& generated = row.at(4);
    const bool is_sent = generated.empty() || (generated == "s" && server_version_ >= kFirstWithGenerated);
    const bool is_identity = row.at(5) == "t" || logs_whole_rows.contains(oid);
    member.types[row.at(1)] = {static_cast<uint32_t>(std::stoul(row.at(2))), std::stoi(row.at(3))};
    member.has_identity |= is_identity;
    if (is_identity && is_sent) member.thin.erase(row.at(1));
    if (generated == "v") has_virtual.insert(oid);
  }
  for (const uint32_t oid : has_virtual) {
    Member& member = members_.at(oid);
    if (!member.has_identity || logs_whole_rows.contains(oid)) member.obstacle = Obstacle::virtual_full;
  }
}

std::string Publication::names_where(const std::function<bool(const Member&)>& test) const {
  std::set<std::string> names;
  for (const auto& [oid, member] : members_) {
    if (test(member)) names.insert(member.name.text());
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<SetupError> Publication::obstacles() const {
  std::vector<SetupError> found;
  const auto add = [&](Obstacle obstacle, const char* cause, const char* remedy) {
    const auto names = names_where([&](const Member& member) { return member.obstacle == obstacle; });
    if (!names.empty()) found.emplace_back(fmt::format(fmt::runtime(cause), names), remedy);
  };
  add(Obstacle::inherited, "other tables inherit from {}, and their rows would be missed",
      "use partitions, or set source.mode = \"poll\"");
  add(Obstacle::unlogged, "the changes of {} are not in the log",
      "run ALTER TABLE ... SET LOGGED, or set source.mode = \"notify\"");
  add(Obstacle::virtual_full,
      "in a publication, UPDATE and DELETE fail on {}, which has a virtual column and no key as its replica identity",
      "give it a primary key and REPLICA IDENTITY DEFAULT, or REPLICA IDENTITY USING INDEX");
  return found;
}

std::vector<SetupError> Publication::problems() const {
  std::vector<SetupError> found = obstacles();
  if (!exists_) {
    found.push_back(missing_publication(name_));
    return found;
  }
  if (const auto names = names_where([](const Member& member) { return member.is_published && !member.has_identity; });
      !names.empty())
    found.emplace_back(fmt::format("UPDATE and DELETE fail on {}, which has no replica identity", names), kInstall);
  if (!has_right_options_) found.emplace_back(fmt::format("the publication {} has other options", name_), kInstall);
  if (const auto names = names_where([](const Member& member) { return !member.is_published; }); !names.empty())
    found.emplace_back(fmt::format("the publication {} lacks {}, or filters it", name_, names), kInstall);
  return found;
}

std::vector<SetupError> Publication::warnings() const {
  std::map<TableName, std::set<std::string>> thin;
  for (const auto& [oid, member] : members_) {
    if (member.has_identity && !member.thin.empty()) thin[member.root].insert(member.thin.begin(), member.thin.end());
  }
  std::vector<SetupError> found;
  found.reserve(thin.size());
  for (const auto& [root, columns] : thin) {
    found.emplace_back(
        fmt::format("the log lacks the old {} of {}, so each update or delete there queues a reconcile or, if "
                    "only a family needs them, asks the sink",
                    fmt::join(columns, ", "), root.text()),
        "on the table or its partitions, set REPLICA IDENTITY USING INDEX with an index that has those columns, or "
        "REPLICA IDENTITY FULL if it has no virtual column");
  }
  return found;
}

// Partitions send their changes under their own names, since only then does a row say what its identity holds.
std::string Publication::install_script() const {
  std::string options = "publish = 'insert, update, delete, truncate'";
  if (server_version_ >= kFirstWithPartitions) options += ", publish_via_partition_root = false";
  if (server_version_ >= kFirstWithGenerated) options += ", publish_generated_columns = stored";
  std::string script;
  if (!has_right_options_) {
    script = fmt::format("{} PUBLICATION {} {} ({});\n", exists_ ? "ALTER" : "CREATE", quote_name(name_),
                         exists_ ? "SET" : "WITH", options);
  }
  std::set<std::string> listed;
  for (const auto& [oid, member] : members_) {
    const std::string table = quote_name(member.name);
    if (!member.has_identity) script += fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL;\n", table);
    // The server would not send what an open transaction has written so far, and the reconcile would not see it.
    if (!member.is_published || !has_right_options_) script += fmt::format("LOCK TABLE {} IN SHARE MODE;\n", table);
    // Listing the root also publishes future partitions, whose updates would fail if they had no identity.
    listed.insert(member.root_has_key && server_version_ >= kFirstWithPartitions ? quote_name(member.root) : table);
  }
  if (listed.empty()) return script;
  return script + fmt::format("ALTER PUBLICATION {} SET TABLE {};\n", quote_name(name_), fmt::join(listed, ", "));
}

}  // namespace tailrace::postgres
