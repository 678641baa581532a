#pragma once

#include "lib/source/dump/contents.hpp"
#include "lib/source/dump/importer.hpp"
#include "lib/source/dump/input.hpp"
#include "lib/source/dump/named_files.hpp"
#include "lib/source/dump/spool.hpp"

namespace tailrace::dump {

// Reads the scripts of a dump in order, and writes their rows.
//
// A table whose definition gives its rows no ids is *deferred*, since an ALTER TABLE after the rows may add the key.
// Its rows are written last: from a second reading of the files or, for a pipe, from a spool.
class ScriptReader final : private Handler {
 public:
  struct Result {
    Summary summary;
    std::optional<TableName> table;  // The last wanted one that it defines.
  };

  // `on_read` is called between rows, with the number of stored bytes that were read since the last call.
  ScriptReader(const Contents& contents, std::string default_database, Importer& importer,
               std::function<void(uint64_t)> on_read);

  // `pipe` is null unless the dump is one. Returns a result for each script.
  std::vector<Result> read_all(Input* pipe);
  uint64_t rows() const { return rows_; }

 private:
  bool wants(const TableName& name) override;
  bool table(const Table& table) override;
  void row(const Table& table, Row row) override;
  void drop(const TableName& name) override;
  const Table* earlier(const TableName& name) override;
  void open(const std::string& name, const std::function<void(const Source&)>& read) override;

  Result read_script(const Script& script, Input* pipe);
  Source source_of(Input& input);
  bool select(const Table& table);
  void note_redefinition(const Table& table);
  void write_deferred();

  const Contents& contents_;
  const std::string default_database_;
  Importer& importer_;
  const std::function<void(uint64_t)> on_read_;

  Result result_;
  std::optional<NamedFiles> named_;
  Catalog defined_;  // In this reading.
  std::set<TableName> deferred_;
  bool writes_deferred_ = false;
  std::optional<Spool> spool_;

  const Table* selected_ = nullptr;
  std::shared_ptr<TableLoader> loader_;  // Null if the selected table's rows are not written now.
  uint64_t* rows_of_selected_ = nullptr;
  uint64_t rows_ = 0;
};

}  // namespace tailrace::dump
