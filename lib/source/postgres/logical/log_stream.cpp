#include "lib/source/postgres/logical/log_stream.hpp"

#include <fmt/core.h>

#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

// A server that is busy with a large transaction of other tables answers after half its own time-out.
constexpr auto kLongestSilence = 25s;

}  // namespace

LogStream::LogStream(const SourceConfig& source, const std::string& reader_name, const std::stop_token& stop)
    : address_{source.address()}, connection_{connect_for_replication(source, stop)} {
  connection_.execute("SET wal_sender_timeout = '30s'; SET application_name = " + quote_text(reader_name));
  pid_ = connection_.command("SELECT pg_backend_pid()").at(0).at(0);
  const auto system = connection_.command("IDENTIFY_SYSTEM").at(0);
  history_ = system.at(0) + "/" + system.at(1);
  flushed_ = pgoutput::parse_lsn(system.at(2));
}

std::string LogStream::copy_slot(const std::string& slot) {
  copy_ = "tailrace_dry_run_" + pid_;
  connection_.execute(fmt::format("SELECT pg_copy_logical_replication_slot('{}', '{}', true)", slot, copy_));
  return copy_;
}

void LogStream::start(const std::string& slot, const std::string& publication, Lsn from) {
  connection_.execute(fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}')",
                                  quote_name(slot), pgoutput::lsn_text(from), quote_name(publication)));
}

// Only the time spent waiting here counts as silence, since the feed may be held up by the sink for any time.
std::optional<pgoutput::Message> LogStream::next(Clock::duration longest) try {
  const auto heard = connection_.last_reply();
  data_ = connection_.read_copy(longest);
  silence_ = data_.bytes || connection_.last_reply() != heard ? 0s : silence_ + longest;
  if (data_.bytes) return decoder_.decode({data_.bytes.get(), data_.size});
  if (silence_ > kLongestSilence)
    throw Outage{fmt::format("{} was silent for {} s", address_, kLongestSilence.count())};
  return std::nullopt;
} catch (const Refusal& refusal) {
  // A character with no equivalent in UTF-8, a row too large to send, or a place where the publication did not exist.
  if (refusal.is("22") || refusal.is("54") || refusal.is("42704"))
    throw Undecodable{"the log cannot be decoded: " + refusal.cause()};
  throw;
}

void LogStream::report(Lsn received, Lsn confirmed, bool wants_reply) {
  connection_.write_copy(pgoutput::status_update(received, confirmed, wants_reply, std::chrono::system_clock::now()));
}

void LogStream::finish() {
  connection_.end_copy();
  if (!copy_.empty()) connection_.execute("DROP_REPLICATION_SLOT " + copy_);
}

}  // namespace tailrace::postgres
