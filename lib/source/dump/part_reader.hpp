#pragma once

#include <deque>
#include <exception>

#include "lib/base/wait.hpp"
#include "lib/source/dump/contents.hpp"
#include "lib/source/dump/input.hpp"
#include "lib/source/dump/named_files.hpp"
#include "protocol/buffer.hpp"

namespace tailrace::dump {

// Unpacks and parses one part on a thread of its own, a few batches ahead of the caller.
class PartReader final : private Handler {
 public:
  PartReader(Part part, std::shared_ptr<const Table> table, const std::filesystem::path& folder);

  // Returns the next packed rows, or nothing at the end. Rethrows a fault of the thread.
  std::optional<Buffer> next(const std::stop_token& stop);
  // Valid once next() has returned nothing.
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
  void hand_over();

  const Part part_;
  const std::shared_ptr<const Table> table_;
  Input input_;
  NamedFiles named_;
  std::stop_token stop_;
  Buffer batch_;
  Summary summary_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Buffer> ready_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tailrace::dump
