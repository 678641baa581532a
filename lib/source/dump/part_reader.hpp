#pragma once

#include "lib/source/dump/batch_queue.hpp"
#include "lib/source/dump/contents.hpp"
#include "lib/source/dump/input.hpp"
#include "lib/source/dump/named_files.hpp"

namespace tailrace::dump {

// Unpacks and parses one part on a thread of its own, a few batches ahead of the caller.
class PartReader final : private Handler {
 public:
  PartReader(Part part, std::shared_ptr<const Table> table, const std::filesystem::path& folder);

  // Passes the next packed rows to `use`, or returns false at the end. Rethrows a fault of the thread.
  bool use_next(const std::function<void(std::string_view)>& use, const std::stop_token& stop) {
    return queue_.use_next(use, stop);
  }
  // Valid once use_next() has returned false.
  const Summary& summary() const { return summary_; }
  uint64_t bytes_read() const { return input_.bytes_read(); }

 private:
  bool wants(const TableName& /*name*/) override { return true; }
  bool table(const Table& table) override;
  void row(const Table& table, Row row) override;
  const Table* earlier(const TableName& name) override { return name == table_->name ? table_.get() : nullptr; }
  void open(const std::string& name, const std::function<void(const Source&)>& read) override;

  void run(const std::stop_token& stop);
  Summary read_rows();
  Source source_of(Input& input) const;

  const Part part_;
  const std::shared_ptr<const Table> table_;
  Input input_;
  NamedFiles named_;
  std::stop_token stop_;
  Buffer batch_;
  Summary summary_;
  BatchQueue queue_;
  std::jthread thread_;
};

}  // namespace tailrace::dump
