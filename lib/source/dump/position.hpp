#pragma once

#include <map>
#include <string>

#include "lib/model/position.hpp"

namespace tailrace::dump {

// What the rows that were read may lack. See Summary.
struct Flaws {
  bool charset_declared = true;
  bool zone_declared = true;
  std::string text_flaw;

  bool operator==(const Flaws&) const = default;
};

void each_member(Flaws& flaws, auto&& visit) {
  visit("charset_declared", flaws.charset_declared);
  visit("zone_declared", flaws.zone_declared);
  visit("text_flaw", flaws.text_flaw);
}

// How far an import has come. It counts rows and not bytes, since a packed file can be read only from its top, and a
// script's settings stand there.
struct ImportProgress {
  std::string stamp;                         // Of the files and the default database. Empty if there is no import.
  std::map<std::string, std::string> named;  // By path, the stamps of the files that scripts have named.
  uint64_t script_rows = 0;                  // Of all scripts, in the order in which they are written.
  uint64_t next_part = 0;                    // The first that has not been begun.
  std::map<uint64_t, uint64_t> open_parts;   // The rows that are written of each part that is begun and not done.
  std::map<TableName, uint64_t> part_rows;   // Of the parts that are done.
  Flaws flaws;

  bool operator==(const ImportProgress&) const = default;
};

void each_member(ImportProgress& progress, auto&& visit) {
  visit("stamp", progress.stamp);
  visit("named", progress.named);
  visit("script_rows", progress.script_rows);
  visit("next_part", progress.next_part);
  visit("open_parts", progress.open_parts);
  visit("part_rows", progress.part_rows);
  visit("flaws", progress.flaws);
}

// The SourcePosition of an import that is under way. No other feed resumes at it.
struct ImportPosition {
  ImportProgress progress;

  bool operator==(const ImportPosition&) const = default;
};

void each_member(ImportPosition& position, auto&& visit) { visit("import", position.progress); }

}  // namespace tailrace::dump
