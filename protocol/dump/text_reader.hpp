// Reads rows in delimited text, as MySQL Shell, `mysqldump --tab` and `mydumper --load-data` write them.
#pragma once

#include "protocol/dump/reader.hpp"
#include "protocol/dump/session.hpp"
#include "protocol/dump/text_format.hpp"

namespace tailrace::dump {

// Calls only the handler's row(). The session gives the time zone, and learns what the rows may lack. Throws
// DecodeError, with the line, for a file that is cut or malformed.
void read_text(const Source& source, Handler& handler, const Table& table, const TextFormat& format, Session& session);

}  // namespace tailrace::dump
