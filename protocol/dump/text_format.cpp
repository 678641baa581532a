#include "protocol/dump/text_format.hpp"

#include <map>

#include "protocol/decode_error.hpp"

namespace tailrace::dump {
namespace {

// By name, the fields that go into a user variable.
using Variables = std::map<std::string, size_t>;

void read_terminators(sql::Lexer& in, TextFormat& format) {
  if (in.accept("FIELDS|COLUMNS")) {
    if (in.accept("TERMINATED BY")) format.field_end = in.string();
    in.accept("OPTIONALLY");
    if (in.accept("ENCLOSED BY")) format.enclosure = in.string();
    if (in.accept("ESCAPED BY")) format.escape = in.string();
  }
  if (in.accept("LINES")) {
    if (in.accept("STARTING BY")) format.line_start = in.string();
    if (in.accept("TERMINATED BY")) format.line_end = in.string();
  }
}

Variables read_fields(sql::Lexer& in, TextFormat& format) {
  Variables variables;
  do {
    if (in.accept("@")) {
      variables[lower_case(in.name_or_string())] = format.fields.size();
      format.fields.emplace_back();
    } else {
      format.fields.push_back({in.name()});
    }
  } while (in.accept(","));
  in.expect(")");
  return variables;
}

void read_decoding(sql::Lexer& in, Variables& variables, TextFormat& format) {
  TextFormat::Field field{in.name()};
  in.expect("=");
  const bool converts = in.at("CONVERT");
  if (in.at("UNHEX")) field.encoding = TextFormat::Encoding::hex;
  if (in.at("FROM_BASE64")) field.encoding = TextFormat::Encoding::base64;
  if (!in.accept("CONVERT|UNHEX|FROM_BASE64 ( @")) in.fail("UNHEX, FROM_BASE64 or CONVERT of a field");
  const auto variable = variables.extract(lower_case(in.name_or_string()));
  if (!variable) throw DecodeError{"LOAD DATA sets " + field.column + " from a variable that is no field of its own"};
  if (converts) in.expect("USING UTF8MB4");
  in.expect(")");
  format.fields[variable.mapped()] = std::move(field);
}

}  // namespace

TextFormat read_text_format(sql::Lexer& in) {
  TextFormat format;
  if (in.accept("CHARACTER SET") || in.accept("CHARSET")) format.charset = lower_case(in.name_or_string());
  read_terminators(in, format);
  if (in.accept("IGNORE")) {
    format.header_lines = in.number();
    in.expect("LINES|ROWS");
  }
  Variables variables = in.accept("(") ? read_fields(in, format) : Variables{};
  if (in.accept("SET")) {
    do {
      read_decoding(in, variables, format);
    } while (in.accept(","));
  }
  if (!in.done()) in.fail("the end of LOAD DATA");
  if (!variables.empty()) throw DecodeError{"LOAD DATA gives no column the field @" + variables.begin()->first};
  return format;
}

}  // namespace tailrace::dump
