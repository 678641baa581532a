#pragma once

#include "lib/base/file.hpp"
#include "lib/sink/file/no_indices.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// Writes bulk lines to a file, one action for each change: the output of a dry run and of a file sink.
class FileSink final : public Sink {
 public:
  static std::unique_ptr<FileSink> to_standard_output();
  static std::unique_ptr<FileSink> appending_to(const std::filesystem::path& path);

  FileSink(File file, bool is_durable) : file_{std::move(file)}, is_durable_{is_durable} {}

  std::unique_ptr<IndexClient> connect() override { return std::make_unique<NoIndices>(); }
  // A row that makes no document is logged, since there are no dead letters here.
  void submit(const Actions& actions, Purpose) override;
  Ticket submitted() override { return printed_; }
  Ticket delivered() override { return printed_; }
  void sync() override {
    if (is_durable_) file_.sync();
  }

  SinkFigures figures() override { return {.written = printed_, .dropped = rejected_}; }

 private:
  File file_;
  const bool is_durable_;
  std::atomic<Ticket> printed_ = 0;
  std::atomic<uint64_t> rejected_ = 0;
};

}  // namespace tailrace
