#pragma once

#include "lib/source/postgres/logical/publication.hpp"
#include "lib/source/receiver.hpp"
#include "protocol/buffer.hpp"
#include "protocol/pgoutput/decoder.hpp"

namespace tailrace::postgres {

// Hands the log's rows to the receiver, as rows of today's tables. It goes by oids, so a partition counts as its root,
// and a table that had another name for a while is still itself.
class RowMapper {
 public:
  explicit RowMapper(Receiver& receiver) : receiver_{receiver} {}

  // Call it whenever the receiver gets new definitions.
  void set_members(Members members);
  // Unless the transaction `is_current`, its rows only say which rows to read.
  void begin(bool is_current);
  void take(const pgoutput::Described& described) { mappings_.erase(described.oid); }
  void take(const pgoutput::Change& change);
  void take(const pgoutput::Truncate& truncate);

 private:
  struct Field {
    size_t from = 0;  // Its place in the log's row.
    size_t to = 0;    // Its place in the table.
    Buffer old_text;
    Buffer new_text;
  };
  struct Mapping {
    TableReceiver* table = nullptr;  // Null if the rows do not matter.
    bool defers_keys = false;
    std::vector<Field> fields;
    std::vector<bool> is_mapped;  // By place in the table.
    std::vector<Cell> before;
    std::vector<Cell> after;
  };

  Mapping mapping_of(const pgoutput::Relation& relation) const;

  Receiver& receiver_;
  Members members_;
  std::map<uint32_t, Mapping> mappings_;
  bool is_ordered_ = true;
};

}  // namespace tailrace::postgres
