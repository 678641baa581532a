#include "lib/source/dump/part_reader.hpp"

#include "lib/source/dump/packed_rows.hpp"
#include "protocol/dump/place.hpp"
#include "protocol/dump/text_reader.hpp"

namespace tailrace::dump {

PartReader::PartReader(Part part, std::shared_ptr<const Table> table, const std::filesystem::path& folder)
    : part_{std::move(part)},
      table_{std::move(table)},
      input_{part_.path},
      named_{folder, part_.path},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void PartReader::run(const std::stop_token& stop) try {
  stop_ = stop;
  summary_ = with_file(part_.path.string(), [&] { return read_rows(); });
  queue_.push(batch_, stop);
  queue_.close();
} catch (...) {
  queue_.fail(std::current_exception());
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
  if (batch_.size() >= kBatchBytes) queue_.push(batch_, stop_);
}

void PartReader::open(const std::string& name, const std::function<void(const Source&)>& read) {
  named_.follow(name, [&](const std::filesystem::path& file) {
    Input input{file};
    read(source_of(input));
  });
}

}  // namespace tailrace::dump
