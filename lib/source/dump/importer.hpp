#pragma once

#include "lib/source/dump/background_loading.hpp"
#include "lib/source/dump/position.hpp"
#include "lib/source/receiver.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// The rules or an index are no longer those that the earlier part of the import was written with.
class CannotResume : public std::exception {};

// Hands the tables of a dump to the engine, and notes what the next `sync` has to make up for.
class Importer {
 public:
  // `name` is the dump's. With `progress` from an earlier run, the import carries on there.
  Importer(Receiver& receiver, std::string name, ImportProgress progress, bool resumes);

  const TableNeeds& needs() const { return needs_; }
  bool wants(const TableName& name);
  const Catalog& tables() const { return tables_; }
  void define(const Table& table);
  void drop(const TableName& name);
  // Returns null if no rule takes the rows. Throws CannotResume.
  std::unique_ptr<TableLoader> load(const Table& table);
  // Like `loader->add(row)`, but another thread may do it, at the latest before the next use of the engine.
  void add_in_background(const std::shared_ptr<TableLoader>& loader, Row row) { background_.add(loader, row); }
  bool is_loaded(const TableName& name) const { return loaded_.contains(name); }

  // The number of the table's rows that scripts have given in this run.
  uint64_t& script_rows_of(const TableName& name) { return script_rows_[name]; }
  uint64_t rows_of(const TableName& name) const;
  void note_flaws(const Summary& summary);
  // The table is to be reconciled, or with `lack` to be backfilled.
  void doubt(const TableName& name, const std::string& reason) { doubts_.try_emplace(name, reason); }
  void lack(const TableName& name, const std::string& reason) { lacks_.try_emplace(name, reason); }

  ImportProgress& progress() { return progress_; }
  // Call it only between two rows.
  void publish_progress();
  void finish(const DumpPosition& position, bool filtered);

 private:
  Receiver& receiver();
  void queue_repairs(bool filtered);
  SetupError no_match() const;

  Receiver& receiver_;
  const TableNeeds& needs_ = receiver_.needs();
  const std::string name_;
  ImportProgress progress_;
  const bool resumes_;

  std::set<TableName> seen_;
  Catalog tables_;
  std::set<TableName> loaded_;  // The tables that a rule takes.
  std::set<TableName> with_timestamps_;
  std::map<TableName, uint64_t> script_rows_;
  std::map<TableName, std::string> doubts_;
  std::map<TableName, std::string> lacks_;
  BackgroundLoading background_;
};

}  // namespace tailrace::dump
