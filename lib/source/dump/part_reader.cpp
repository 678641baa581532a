#include "lib/source/dump/part_reader.hpp"

#include "lib/source/dump/packed_rows.hpp"
#include "protocol/dump/place.hpp"
#include "protocol/dump/text_reader.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kMostReadyBytes = 4 * kBatchBytes;

}  // namespace

PartReader::PartReader(Part part, std::shared_ptr<const Table> table, const std::filesystem::path& folder)
    : part_{std::move(part)},
      table_{std::move(table)},
      input_{part_.path},
      named_{folder, part_.path},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void PartReader::run(const std::stop_token& stop) {
  stop_ = stop;
  std::exception_ptr failure;
  try {
    summary_ = with_file(part_.path.string(), [&] { return read_rows(); });
    hand_over();
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock{mutex_};
  failure_ = failure;
  ended_ = true;
  changed_.notify_all();
}

Summary PartReader::read_rows() {
  const Source source = source_of(input_);
  if (!part_.text) return read(source, *this, table_->name.database, Statements::optional);
  Session session{table_->name.database};
  session.assign("time_zone", part_.zone);
  read_text(source, *this, *table_, *part_.text, session);
  return session.finish();
}

Source PartReader::source_of(Input& input) const {
  return [this, &input](std::span<char> room) {
    throw_if_stopped(stop_);
    return input.read(room);
  };
}

bool PartReader::table(const Table& table) {
  if (table != *table_) throw DecodeError{fmt::format("a file of rows defines {}", table.name.text())};
  return true;
}

void PartReader::row(const Table& /*table*/, Row row) {
  if (batch_.empty()) batch_.reserve(kBatchBytes + kBatchBytes / 8);
  pack_row(row, batch_);
  if (batch_.size() >= kBatchBytes) hand_over();
}

void PartReader::open(const std::string& name, const std::function<void(const Source&)>& read) {
  named_.follow(name, [&](const std::filesystem::path& file) {
    Input input{file};
    read(source_of(input));
  });
}

// It waits after the push, so that it does not parse one huge row while another is still waiting.
void PartReader::hand_over() {
  if (batch_.empty()) return;
  std::unique_lock lock{mutex_};
  ready_.push_back(std::exchange(batch_, {}));
  changed_.notify_all();
  const auto has_room = [&] {
    size_t bytes = 0;
    for (const Buffer& batch : ready_) bytes += batch.size();
    return bytes < kMostReadyBytes;
  };
  if (!changed_.wait(lock, stop_, has_room)) throw Stopped{};
}

std::optional<Buffer> PartReader::next(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, stop, [&] { return ended_ || !ready_.empty(); })) throw Stopped{};
  if (failure_) std::rethrow_exception(failure_);
  if (ready_.empty()) return std::nullopt;
  std::optional<Buffer> batch{std::move(ready_.front())};
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

}  // namespace tailrace::dump
