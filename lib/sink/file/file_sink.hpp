#pragma once

#include "lib/base/file.hpp"
#include "lib/sink/output.hpp"

namespace tailrace {

// Writes bulk lines to a file, one action for each change: the output of a dry run and of a file sink.
class FileSink final : public Output {
 public:
  static std::unique_ptr<FileSink> to_standard_output();
  static std::unique_ptr<FileSink> appending_to(const std::filesystem::path& path);

  explicit FileSink(File file) : file_{std::move(file)} {}

  void wait_for_room(const std::stop_token&) override {}
  bool has_room_for_jobs() override { return true; }
  Ticket submitted() override { return printed_; }
  Ticket delivered() override { return printed_; }
  void sync() override { file_.sync(); }

  // Rows that made no document. They are logged, as there are no dead letters here.
  uint64_t rejected() const { return rejected_; }

 private:
  void accept(const Actions& actions) override;

  File file_;
  std::atomic<Ticket> printed_ = 0;
  std::atomic<uint64_t> rejected_ = 0;
};

}  // namespace tailrace
