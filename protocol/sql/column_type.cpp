#include "protocol/sql/column_type.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "protocol/charset.hpp"
#include "protocol/decode_error.hpp"

namespace tailrace::sql {
namespace {

struct TypeName {
  std::string_view phrase;
  Type type;
  std::string_view sql_type;
  uint32_t default_length = 0;
};

// A phrase must come before any shorter phrase that it begins with.
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"INT|INTEGER|INT4", Type::integer, "int"},
    {"BIGINT|INT8|SERIAL", Type::integer, "bigint"},
    {"TINYINT|INT1", Type::integer, "tinyint"},
    {"BOOL|BOOLEAN", Type::integer, "tinyint", 1},
    {"SMALLINT|INT2", Type::integer, "smallint"},
    {"MEDIUMINT|MIDDLEINT|INT3", Type::integer, "mediumint"},
    {"VARCHAR|VARCHARACTER|NVARCHAR", Type::text, "varchar"},
    {"CHAR|CHARACTER|NCHAR VARYING|VARCHAR", Type::text, "varchar"},
    {"CHAR|CHARACTER|NCHAR", Type::text, "char", 1},
    {"TINYTEXT", Type::text, "tinytext"},
    {"TEXT", Type::text, "text"},
    {"MEDIUMTEXT", Type::text, "mediumtext"},
    {"LONGTEXT", Type::text, "longtext"},
    {"LONG VARBINARY", Type::binary, "mediumblob"},
    {"LONG CHAR|CHARACTER VARYING", Type::text, "mediumtext"},
    {"LONG VARCHAR", Type::text, "mediumtext"},
    {"LONG", Type::text, "mediumtext"},
    {"BINARY", Type::binary, "binary", 1},
    {"VARBINARY", Type::binary, "varbinary"},
    {"TINYBLOB", Type::binary, "tinyblob"},
    {"BLOB", Type::binary, "blob"},
    {"MEDIUMBLOB", Type::binary, "mediumblob"},
    {"LONGBLOB", Type::binary, "longblob"},
    {"DECIMAL|DEC|NUMERIC|FIXED", Type::decimal, "decimal", 10},
    {"FLOAT|FLOAT4", Type::float32, "float"},
    {"DOUBLE PRECISION", Type::float64, "double"},
    {"DOUBLE|FLOAT8|REAL", Type::float64, "double"},
    {"BIT", Type::bit, "bit", 1},
    {"YEAR|SQL_TSI_YEAR", Type::year, "year"},
    {"DATE", Type::date, "date"},
    {"DATETIME", Type::datetime, "datetime"},
    {"TIMESTAMP", Type::timestamp, "timestamp"},
    {"TIME", Type::time, "time"},
    {"ENUM", Type::enumeration, "enum"},
    {"SET", Type::set, "set"},
    {"JSON", Type::json, "json"},
    {"GEOMETRY", Type::geometry, "geometry"},
    {"POINT", Type::geometry, "point"},
    {"LINESTRING", Type::geometry, "linestring"},
    {"POLYGON", Type::geometry, "polygon"},
    {"MULTIPOINT", Type::geometry, "multipoint"},
    {"MULTILINESTRING", Type::geometry, "multilinestring"},
    {"MULTIPOLYGON", Type::geometry, "multipolygon"},
    {"GEOMETRYCOLLECTION|GEOMCOLLECTION", Type::geometry, "geometrycollection"},
    {"VECTOR", Type::vector, "vector", 2048},
    {"UUID", Type::uuid, "uuid"},
    {"INET4", Type::inet4, "inet4"},
    {"INET6", Type::inet6, "inet6"},
});

struct LargeType {
  std::string_view text;
  std::string_view blob;
  uint64_t bytes;
};

constexpr auto kLargeTypes = std::to_array<LargeType>({
    {"tinytext", "tinyblob", 0xff},
    {"text", "blob", 0xffff},
    {"mediumtext", "mediumblob", 0xffffff},
    {"longtext", "longblob", 0xffffffff},
});

constexpr uint32_t kMaxFloatPrecision = 24;
constexpr uint32_t kMaxScale = 38;
constexpr uint64_t kMaxVarcharBytes = 0xffff;

bool among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_wide(std::string_view charset) { return among(charset, {"ucs2", "utf16", "utf16le", "utf32"}); }

// The size of a TEXT or BLOB type; 0 for the others.
uint64_t large_bytes(const Column& column) {
  const auto* found = std::ranges::find_if(kLargeTypes, [&](const LargeType& large) {
    return among(column.sql_type, {large.text, large.blob});
  });
  return found == kLargeTypes.end() ? 0 : found->bytes;
}

void make_large(Column& column, uint64_t bytes) {
  const auto* fit = std::find_if(kLargeTypes.begin(), kLargeTypes.end() - 1,
                                 [&](const LargeType& large) { return large.bytes >= bytes; });
  column.sql_type = column.type == Type::binary ? fit->blob : fit->text;
  column.length = 0;
}

// TEXT(n) and BLOB(n) become the smallest such type that fits, and so does a VARCHAR that is too long.
void fit_length(Column& column) {
  if (column.type != Type::text && column.type != Type::binary) return;
  const uint64_t width = column.type == Type::text ? widest_character(column.charset) : 1;
  const bool too_long = column.length * (column.charset.empty() ? 1 : width) > kMaxVarcharBytes;
  if (column.length > 0 && (large_bytes(column) > 0 || too_long)) make_large(column, column.length * width);
}

void make_binary(Column& column) {
  column.type = Type::binary;
  column.charset.clear();
  if (const uint64_t bytes = large_bytes(column); bytes > 0) {
    const uint32_t asked = column.length;
    make_large(column, bytes);
    column.length = asked;
  } else {
    column.sql_type = column.sql_type == "char" ? "binary" : "varbinary";
  }
}

std::string read_encoding_name(Lexer& in) {
  in.accept("=");
  std::string name = lower_case(in.name_or_string());
  if (name == "utf8" || name.starts_with("utf8_")) name.insert(4, "mb3");
  return name;
}

void read_labels(Lexer& in, Column& column) {
  in.expect("(");
  do {
    std::string label = in.string();
    label.erase(label.find_last_not_of(' ') + 1);
    column.labels.push_back(std::move(label));
  } while (in.accept(","));
  in.expect(")");
}

void read_size(Lexer& in, ColumnDefinition& definition) {
  Column& column = definition.column;
  const uint32_t size = in.number();
  const bool has_scale = in.accept(",");
  const uint32_t scale = has_scale ? in.number() : 0;
  in.expect(")");
  const auto checked = [](uint32_t digits) {
    if (digits > kMaxScale) throw DecodeError{"a type has too many digits after the point"};
    return static_cast<uint8_t>(digits);
  };
  switch (column.type) {
    case Type::integer: column.length = column.sql_type == "tinyint" && size == 1 ? 1 : 0; break;
    case Type::decimal:
      if (size > 0) column.length = size;
      column.scale = checked(scale);
      break;
    case Type::float32:
    case Type::float64:
      definition.rounds = has_scale;
      if (has_scale) std::tie(column.length, column.scale) = std::pair{size, checked(scale)};
      if (!has_scale && size > kMaxFloatPrecision) {
        column.type = Type::float64;
        column.sql_type = "double";
      }
      break;
    case Type::datetime:
    case Type::timestamp:
    case Type::time: column.scale = checked(size); break;
    case Type::text:
    case Type::binary:
    case Type::bit:
    case Type::vector: column.length = size; break;
    default: break;
  }
}

int integer_bits(const Column& column) {
  if (column.sql_type == "tinyint") return 8;
  if (column.sql_type == "smallint") return 16;
  if (column.sql_type == "mediumint") return 24;
  return column.sql_type == "int" ? 32 : 64;
}

bool keeps_characters(const std::string& from, const std::string& to) {
  if (from == to) return true;
  if (from.empty() || from == "binary") return false;
  if (to == "utf8mb4") return true;
  return (to == "utf8mb3" && widest_character(from) < 4) || (from == "ascii" && to == "latin1");
}

bool keeps_strings(const Column& from, const Column& to) {
  // BINARY pads to its length, and CHAR drops trailing spaces.
  if (to.sql_type == "binary") return from.sql_type == "binary" && from.length == to.length;
  if (to.sql_type == "char" && from.sql_type != "char") return false;
  const uint64_t from_bytes = large_bytes(from);
  const uint64_t to_bytes = large_bytes(to);
  const uint64_t characters = from_bytes > 0 ? from_bytes : from.length;
  if (to_bytes == 0) return characters <= to.length;
  if (to_bytes == kLargeTypes.back().bytes) return true;
  const bool same_bytes = from.charset == to.charset || (from.charset == "utf8mb3" && to.charset == "utf8mb4");
  if (to.type == Type::binary || (from_bytes > 0 && same_bytes)) return characters <= to_bytes;
  return characters * widest_character(to.charset) <= to_bytes;
}

}  // namespace

bool Encoding::accept(Lexer& in) {
  if (in.accept("CHARSET") || in.accept("CHARACTER|CHAR SET")) {
    if (in.at("DEFAULT") || in.at("= DEFAULT")) in.fail("a character set");
    charset = read_encoding_name(in);
  } else if (in.accept("COLLATE")) {
    collation = read_encoding_name(in);
  } else {
    return false;
  }
  return true;
}

void read_type(Lexer& in, ColumnDefinition& definition) {
  const Context& context = in.context();
  if ((context.sql_mode & (mode::kOracle | mode::kMaxDb)) != 0) {
    throw DecodeError{"types mean something else under sql_mode ORACLE or MAXDB"};
  }
  if (in.accept("NATIONAL") || in.at("NCHAR|NVARCHAR")) definition.encoding.charset = "utf8mb3";
  TypeName name;
  if ((context.sql_mode & mode::kRealAsFloat) != 0 && in.accept("REAL")) {
    name = {{}, Type::float32, "float"};
  } else if (context.mariadb && in.accept("JSON")) {
    name = {{}, Type::text, "longtext"};
    definition.encoding = {"utf8mb4", "bin"};
  } else {
    const auto* found = std::ranges::find_if(kTypeNames, [&](const TypeName& each) { return in.accept(each.phrase); });
    if (found == kTypeNames.end()) in.fail("a column type");
    name = *found;
  }
  Column& column = definition.column;
  column.type = name.type;
  column.sql_type = name.sql_type;
  column.length = name.default_length;
  if (column.type == Type::enumeration || column.type == Type::set) {
    read_labels(in, column);
  } else if (in.accept("(")) {
    read_size(in, definition);
  }
}

bool has_charset(const Column& column) {
  return column.type == Type::text || column.type == Type::enumeration || column.type == Type::set;
}

void resolve(const Encoding& stated, std::string& charset, std::string& collation) {
  if (!stated.given()) return;
  const bool relative = stated.collation == "bin" || stated.collation.starts_with("uca1400_");
  collation = stated.collation == "default" ? "" : stated.collation;
  if (stated.charset) {
    charset = *stated.charset;
  } else if (!relative && !collation.empty()) {
    charset = collation.substr(0, collation.find('_'));
  }
  if (relative) collation = charset.empty() ? "" : charset + '_' + collation;
  if (charset == "binary") collation.clear();
}

Column settle(const ColumnDefinition& definition, const Table& table) {
  Column column = definition.column;
  if (has_charset(column)) {
    column.charset = table.charset;
    column.collation = table.collation;
    resolve(definition.encoding, column.charset, column.collation);
    if (column.type == Type::text && column.charset == "binary") make_binary(column);
  }
  fit_length(column);
  return column;
}

void convert(Column& column, const std::string& charset, const std::string& collation) {
  if (!has_charset(column) || column.charset == "binary") return;
  if (charset == "binary") throw DecodeError{"a conversion to binary changes types"};
  if (charset != column.charset && !column.labels.empty()) {
    // The servers keep the bytes of a label, and read them in the new character set.
    if (is_wide(charset) || is_wide(column.charset) || !std::ranges::all_of(column.labels, is_ascii)) {
      throw DecodeError{"the conversion garbles the labels of " + column.name};
    }
  }
  if (const uint64_t bytes = large_bytes(column); bytes > 0) {
    make_large(column, std::max(bytes, bytes / widest_character(column.charset) * widest_character(charset)));
  }
  column.charset = charset;
  column.collation = collation;
  fit_length(column);
}

bool keeps_values(const Column& from, const Column& to) {
  if (from.type != to.type || (from.nullable && !to.nullable) || (to.is_unsigned && !from.is_unsigned)) return false;
  // A new AUTO_INCREMENT assigns numbers to the rows that hold 0.
  if ((to.auto_increment && !from.auto_increment) || !keeps_characters(from.charset, to.charset)) return false;
  switch (to.type) {
    case Type::integer: return integer_bits(to) >= integer_bits(from) + (from.is_unsigned && !to.is_unsigned ? 1 : 0);
    case Type::text:
    case Type::binary: return keeps_strings(from, to);
    case Type::enumeration:
    case Type::set: return std::ranges::mismatch(from.labels, to.labels).in1 == from.labels.end();
    default: return to.scale == from.scale && to.length >= from.length;
  }
}

}  // namespace tailrace::sql
