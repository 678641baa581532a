// The publication, which tells the server whose changes to send.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::postgres {

// A table or a partition that stores rows which the rules need.
struct Member {
  enum class Obstacle {
    none,
    inherited,     // Other tables inherit from it.
    unlogged,      // Or foreign.
    virtual_full,  // Only the whole row can be its identity, and that has a virtual column, which is never sent.
  };

  TableName root;  // The table that the rules name.
  TableName name;
  Obstacle obstacle = Obstacle::none;
  bool is_published = false;   // With all its rows and columns.
  bool has_identity = false;   // Without one, the server refuses to update or delete rows of a published table.
  bool root_has_key = false;   // A primary key, which gives an identity to partitions that are yet to come.
  bool defers_keys = false;    // Two rows may have the same key for a while.
  std::set<std::string> thin;  // Columns that tell which documents a row is in, and that its old version lacks.
  std::map<std::string, std::pair<uint32_t, int32_t>> types;  // By column, the oid and the modifier.
};

// By oid.
using Members = std::map<uint32_t, Member>;

// For Capture::marks. It covers all that Publication's constructor reads and a signature lacks.
inline constexpr std::string_view kPublicationMarks = R"(c.relreplident,
  (SELECT concat(bool_and(indimmediate), bool_or(indisreplident)) FROM pg_index WHERE indrelid = member),
  (SELECT concat_ws(' ', p.oid, p.xmin, r.oid) FROM pg_publication p
   LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = member WHERE pubname = $1::text))";

// Throws SetupError if there is no such publication.
void require_publication(Connection& connection, const std::string& name);

// The publication as it is now, compared with what the rules need.
class Publication {
 public:
  Publication(Connection& connection, std::string name, const std::map<TableName, TableUse>& uses);

  const Members& members() const { return members_; }
  // The problems that installing cannot mend.
  std::vector<SetupError> obstacles() const;
  // All problems that lose changes or fail writes.
  std::vector<SetupError> problems() const;
  // What costs reconciles, but loses nothing.
  std::vector<SetupError> warnings() const;
  // Statements for one transaction. They keep writers waiting only on the tables that they change or add.
  std::string install_script() const;

 private:
  void add_members(Connection& connection, const TableUse& use);
  std::string names_where(const std::function<bool(const Member&)>& test) const;

  const std::string name_;
  const int server_version_;
  bool exists_ = false;
  bool has_right_options_ = false;
  Members members_;
};

}  // namespace tailrace::postgres
