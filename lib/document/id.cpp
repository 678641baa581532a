#include "lib/document/id.hpp"

#include "lib/base/digest.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/number.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

constexpr size_t kMaxIdBytes = 512;
constexpr std::string_view kDigestMark = "sha256:";

// The ways in which a key is spelled.
enum class Spelling { text, hex, moment, time, as_in_document };

Spelling spelling_of(const Column& column) {
  if (column.array) return Spelling::text;
  switch (column.type) {
    case Type::binary:
    case Type::geometry:
    case Type::vector: return Spelling::hex;
    case Type::date:
    case Type::datetime:
    case Type::timestamp: return Spelling::moment;
    case Type::time: return Spelling::time;
    case Type::text:
    case Type::enumeration:
    case Type::set:
    case Type::uuid:
    case Type::inet4:
    case Type::inet6: return Spelling::text;
    default: return Spelling::as_in_document;
  }
}

void write_verbatim(const ValueFormat& format, std::string_view text, Buffer& out) {
  if (!json::is_utf8(text)) format.refuse("is not valid UTF-8");
  out.append(text);
}

void write_moment_key(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto moment = Moment::parse(text);
  if (!moment && beyond_calendar(text) == 0) format.refuse("is not a date");
  if (!moment) return write_verbatim(format, text, out);
  if (format.column.type == Type::date) return moment->write_date(out);
  if (moment->exists()) {
    const Moment utc = moment->converted(format.zone, cctz::utc_time_zone());
    if (utc.exists() && utc.converted(cctz::utc_time_zone(), format.zone).rank() == moment->rank()) {
      utc.write('T', format.column.scale, out);
      return out.push_back('Z');
    }
  }
  // A time that does not exist, such as one that the clocks skipped, keeps its own digits and has no Z.
  moment->write('T', format.column.scale, out);
}

void read_moment(const ValueFormat& format, std::string_view text, Buffer& cell) {
  const bool utc = text.ends_with('Z');
  const auto moment = Moment::parse(text.substr(0, text.size() - (utc ? 1 : 0)));
  if (!moment || format.column.type == Type::date) return cell.append(text);
  (utc ? moment->converted(cctz::utc_time_zone(), format.zone) : *moment).write(' ', format.column.scale, cell);
}

// Returns the only cell that could have this spelling. The caller checks that by writing the cell again.
std::string read_key_value(const ValueFormat& format, std::string_view text) {
  const Column& column = format.column;
  Buffer cell;
  if (spelling_of(column) == Spelling::hex) {
    if (!append_unhexed(text, cell)) return {};
  } else if (spelling_of(column) == Spelling::moment) {
    read_moment(format, text, cell);
  } else if (column.type == Type::bit && !column.array) {
    const uint64_t bits = parse_number<uint64_t>(text).value_or(0);
    const size_t bytes = (std::clamp<size_t>(column.length, 1, 64) + 7) / 8;
    for (size_t byte = bytes; byte-- > 0;) cell.push_back(static_cast<char>(bits >> 8 * byte));
  } else {
    cell.append(column.type == Type::boolean && !column.array ? text.substr(0, 1) : text);
  }
  return std::string{cell.view()};
}

// Escapes % and : in what `out` holds past `start`, in place.
void escape_part(size_t start, Buffer& out) {
  const auto is_special = [](char byte) { return byte == '%' || byte == ':'; };
  const auto growth = 2 * static_cast<size_t>(std::ranges::count_if(out.view(start), is_special));
  const char* from = out.reserve(growth);
  char* to = out.data() + out.size() + growth;
  out.commit(to);
  while (to != from) {
    const char byte = *--from;
    if (is_special(byte)) {
      to -= 3;
      std::copy_n(byte == '%' ? "%25" : "%3A", 3, to);
    } else {
      *--to = byte;
    }
  }
}

std::string unescape_part(std::string_view part) {
  std::string text;
  while (!part.empty()) {
    text += part.starts_with("%3A") ? ':' : part.front();
    part.remove_prefix(part.starts_with("%3A") || part.starts_with("%25") ? 3 : 1);
  }
  return text;
}

bool is_digest(std::string_view id) {
  return id.size() == kDigestMark.size() + 64 && id.starts_with(kDigestMark) &&
         id.find_first_not_of("0123456789abcdef", kDigestMark.size()) == std::string_view::npos;
}

// An upper bound on the bytes of the column's part of an id, escapes included.
size_t longest_part(const Column& column) {
  constexpr size_t kUnbounded = kMaxIdBytes + 1;
  constexpr size_t kLongestOfFixedSize = 64;
  if (column.array) return kUnbounded;
  switch (column.type) {
    case Type::text:
    case Type::binary:
    case Type::decimal: return column.length == 0 ? kUnbounded : size_t{column.length} * 4;
    case Type::enumeration:
    case Type::set:
    case Type::json:
    case Type::geometry:
    case Type::vector: return kUnbounded;
    default: return kLongestOfFixedSize;
  }
}

}  // namespace

void write_key_value(const ValueFormat& format, std::string_view text, Buffer& out) {
  switch (spelling_of(format.column)) {
    case Spelling::text: return write_verbatim(format, text, out);
    case Spelling::hex: return json::append_hex(text, out);
    case Spelling::moment: return write_moment_key(format, text, out);
    case Spelling::time:
      if (const auto time = parse_time(text)) return write_time(*time, format.column.scale, out);
      format.refuse("is not a time");
    case Spelling::as_in_document:
      if (!natural_writer(format.column.type)(format, text, out)) out.append(text);
  }
}

bool key_value_may_be_empty(const Column& column) {
  using enum Type;
  const Type type = column.type;
  return !column.array && (type == text || type == enumeration || type == set || spelling_of(column) == Spelling::hex);
}

IdWriter::IdWriter(std::string prefix, std::vector<size_t> places, const Table& table, const std::string& timezone)
    : prefix_{std::move(prefix)}, places_{std::move(places)} {
  for (const size_t place : places_) {
    formats_.push_back(ValueFormat::of(table.columns[place], FieldType::natural, timezone));
  }
}

template <typename CellOfPart>
void IdWriter::write_parts(CellOfPart cell_of_part, Buffer& out) const {
  if (!prefix_.empty()) out.append(prefix_);
  for (size_t part = 0; part < formats_.size(); ++part) {
    const Cell cell = cell_of_part(part);
    if (!cell.has_value()) formats_[part].refuse("is NULL, and an id needs it");
    if (part > 0) out.push_back(':');
    const size_t start = out.size();
    if (cell.vetted && formats_[part].column.type == Type::integer) {
      out.append(cell.text);
    } else {
      write_key_value(formats_[part], cell.text, out);
    }
    if (formats_.size() > 1) escape_part(start, out);
  }
}

void IdWriter::write(Row row, Buffer& out) const {
  const size_t start = out.size();
  write_parts([&](size_t part) { return row[places_[part]]; }, out);
  if (out.size() > start && out.size() - start <= kMaxIdBytes) return;
  const std::string digest = sha256_hex(out.view(start));
  out.truncate(start);
  out.append(kDigestMark);
  out.append(digest);
}

bool IdWriter::may_need_digest() const {
  if (prefix_.empty() && formats_.size() == 1 && key_value_may_be_empty(formats_.front().column)) return true;
  size_t longest = prefix_.size();
  for (const ValueFormat& format : formats_) longest += longest_part(format.column) + 1;
  return longest > kMaxIdBytes;
}

IdKey IdWriter::key_of(std::string_view id) const {
  if (is_digest(id) && may_need_digest()) return {IdKey::Kind::opaque};
  if (id.empty() || id.size() > kMaxIdBytes || !id.starts_with(prefix_)) return {};

  IdKey key{IdKey::Kind::values};
  std::string_view rest = id.substr(prefix_.size());
  const bool composite = formats_.size() > 1;
  for (const ValueFormat& format : formats_) {
    const std::string_view part = composite ? rest.substr(0, rest.find(':')) : rest;
    key.values.push_back(read_key_value(format, composite ? unescape_part(part) : std::string{part}));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }

  // The parsing above is lenient. It is made exact by checking that the values give the same id again.
  Buffer again;
  try {
    write_parts([&](size_t part) { return Cell::of(key.values[part]); }, again);
  } catch (const BadValue&) {
    return {};
  }
  return again.view() == id ? key : IdKey{};
}

}  // namespace tailrace
