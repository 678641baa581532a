#include "lib/source/dump/part_writer.hpp"

#include "lib/base/log.hpp"
#include "lib/source/dump/packed_rows.hpp"

namespace tailrace::dump {
namespace {

// One thread makes all documents, and more readers than this would only wait for it.
constexpr size_t kPartsAtOnce = 3;

}  // namespace

void PartWriter::write_all(const std::stop_token& stop) {
  ImportProgress& progress = importer_.progress();
  for (uint64_t number = 0; number < contents_.parts.size(); ++number) {
    doubt_text_of_tab(contents_.parts[number]);
    if (progress.open_parts.contains(number)) begin(number);
  }
  do {
    while (open_.size() < kPartsAtOnce && progress.next_part < contents_.parts.size()) begin(progress.next_part++);
    for (auto part = open_.begin(); part != open_.end();)
      part = write_batch(*part, stop) ? std::next(part) : open_.erase(part);
  } while (!open_.empty() || progress.next_part < contents_.parts.size());
  check_counts();
}

// Returns null if no rule takes the table.
std::shared_ptr<const Table> PartWriter::table_of(size_t script) const {
  const auto& name = scripts_[script].table;
  return name && importer_.is_loaded(*name) ? importer_.tables().at(*name) : nullptr;
}

// By default `mysqldump --tab` has the server write each value in its column's character set, and declares utf8mb4 or,
// in older versions, utf8. With --default-character-set it writes and declares that one.
Part PartWriter::described(Part part) const {
  if (!part.is_from_tab) return part;
  const Summary& script = scripts_[part.script].summary;
  part.zone = script.first_zone;
  part.text->charset = script.first_charset.starts_with("utf8") ? "binary" : script.first_charset;
  return part;
}

void PartWriter::doubt_text_of_tab(const Part& part) {
  const auto table = table_of(part.script);
  if (!part.is_from_tab || !table) return;
  const std::string& declared = scripts_[part.script].summary.first_charset;
  const auto reads_either_way = [&](const Column& column) {
    // A conversion puts a ? in place of each byte that is not text.
    if (column.type == Type::binary || column.type == Type::geometry || column.type == Type::vector) return false;
    if (column.type == Type::bit) return column.length < 8;
    return column.charset.empty() || column.charset == "ascii" || column.charset == "utf8mb3" ||
           column.charset == declared;
  };
  if (!std::ranges::all_of(table->columns, reads_either_way))
    importer_.doubt(table->name, "mysqldump --tab does not say whether it converted the values");
}

void PartWriter::begin(uint64_t number) {
  const Part& part = contents_.parts[number];
  const auto table = table_of(part.script);
  auto loader = table ? importer_.load(*table) : nullptr;
  if (!loader) return;
  importer_.progress().open_parts.try_emplace(number);
  open_.push_back(
      {number, table, std::move(loader), std::make_unique<PartReader>(described(part), table, contents_.folder)});
}

// Returns false at the end of the part.
bool PartWriter::write_batch(Open& part, const std::stop_token& stop) {
  ImportProgress& progress = importer_.progress();
  const auto write = [&](std::string_view batch) {
    uint64_t& written = progress.open_parts.at(part.number);
    for (std::vector<Cell> row(part.table->columns.size()); !batch.empty(); ++rows_) {
      unpack_row(batch, row);
      if (++part.rows > written) part.loader->add(row);
    }
    written = std::max(written, part.rows);
  };
  const bool has_written = part.reader->use_next(write, stop);
  if (!has_written) {
    importer_.note_flaws(part.reader->summary());
    progress.part_rows[part.table->name] += part.rows;
    progress.open_parts.erase(part.number);
  }
  const uint64_t bytes_read = part.reader->bytes_read();
  on_read_(bytes_read - std::exchange(part.bytes_reported, bytes_read));
  return has_written;
}

void PartWriter::check_counts() {
  for (size_t script = 0; script < scripts_.size(); ++script) {
    const auto table = table_of(script);
    const uint64_t expected = contents_.scripts[script].rows;
    if (!table || importer_.rows_of(table->name) >= expected) continue;
    const std::string reason = fmt::format("the dump has {} of the {} rows of {} that it lists",
                                           importer_.rows_of(table->name), expected, table->name.text());
    log::warning("{}; `tailrace sync` will backfill the table", reason);
    importer_.lack(table->name, reason);
  }
}

}  // namespace tailrace::dump
