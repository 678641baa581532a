#include "protocol/dump/mydumper_metadata.hpp"

#include "protocol/dump/scan.hpp"

namespace tailrace::dump {
namespace {

// Newer versions write the position as a comment, unless they are asked to set up a replica.
std::string_view next_uncommented_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  line = trimmed(line);
  return line.starts_with('#') ? trimmed(line.substr(1)) : line;
}

std::string without_quotes(std::string_view text) {
  std::string bare{trimmed(text)};
  std::erase_if(bare, [](char c) { return c == '"' || c == '\'' || c == '`'; });
  return bare;
}

}  // namespace

MydumperMetadata parse_mydumper_metadata(std::string_view text) {
  MydumperMetadata metadata;
  DumpPosition& position = metadata.position;
  std::string section;
  bool has_offset = false;
  while (!text.empty()) {
    const std::string_view line = next_uncommented_line(text);
    if (line.starts_with("Finished dump at")) metadata.is_finished = true;
    if (line.starts_with("SHOW ")) section = line.starts_with("SHOW MASTER STATUS") ? "source" : "";
    if (line.starts_with('[') && line.ends_with(']')) section = without_quotes(line.substr(1, line.size() - 2));
    const size_t separator = line.find_first_of(":=");
    if (separator == std::string_view::npos) continue;
    const std::string key = lower_case(trimmed(line.substr(0, separator)));
    std::string value = without_quotes(line.substr(separator + 1));

    if (section != "source" && section != "master") {
      if (uint64_t rows = 0; key == "rows" && read_whole(value, rows)) metadata.rows[section] = rows;
    } else if (key == "log" || key == "file" || key == "source_log_file") {
      position.binlog_file = value;
    } else if (key == "pos" || key == "position" || key == "source_log_pos") {
      has_offset = read_whole(value, position.binlog_offset);
    } else if (key == "gtid" || key == "executed_gtid_set") {
      // The server puts each UUID on a line of its own.
      while (value.ends_with(',') && !text.empty()) value += without_quotes(next_uncommented_line(text));
      position.gtids = value == "(null)" ? "" : value;
    }
  }
  if (!position.binlog_file.empty() && !has_offset) throw DecodeError{"it names a binlog file, but no offset"};
  return metadata;
}

}  // namespace tailrace::dump
