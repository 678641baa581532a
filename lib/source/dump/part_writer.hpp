#pragma once

#include <list>

#include "lib/source/dump/part_reader.hpp"
#include "lib/source/dump/script_reader.hpp"

namespace tailrace::dump {

// Writes the rows of a dump's parts. Several are read at once, and take turns with a batch each, so that the same
// files always give the same order.
class PartWriter {
 public:
  // `on_read` is as for ScriptReader.
  PartWriter(const Contents& contents, const std::vector<ScriptReader::Result>& scripts, Importer& importer,
             std::function<void(uint64_t)> on_read)
      : contents_{contents}, scripts_{scripts}, importer_{importer}, on_read_{std::move(on_read)} {}

  void write_all(const std::stop_token& stop);
  uint64_t rows() const { return rows_; }

 private:
  struct Open {
    uint64_t number;
    std::shared_ptr<const Table> table;
    std::unique_ptr<TableLoader> loader;
    std::unique_ptr<PartReader> reader;
    uint64_t rows = 0;
    uint64_t bytes_reported = 0;
  };

  std::shared_ptr<const Table> table_of(size_t script) const;
  Part described(Part part) const;
  void doubt_text_of_tab(const Part& part);
  void begin(uint64_t number);
  bool write_batch(Open& part, const std::stop_token& stop);
  void check_counts();

  const Contents& contents_;
  const std::vector<ScriptReader::Result>& scripts_;
  Importer& importer_;
  const std::function<void(uint64_t)> on_read_;
  std::list<Open> open_;
  uint64_t rows_ = 0;
};

}  // namespace tailrace::dump
