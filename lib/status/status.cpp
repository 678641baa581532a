#include "lib/status/status.hpp"

#include "lib/engine/engine.hpp"

namespace tailrace {

Status status_of(Engine& engine) {
  Books& books = engine.books();
  books.passed_mark();
  Status status{.phase = engine.is_open() ? Status::Phase::running : Status::Phase::starting,
                .position = books.ledger.passed().position,
                .indices = books.roster.all(),
                .jobs = books.board.entries(),
                .figures = engine.figures(),
                .dirty_documents = books.dirty.size(),
                .troubles = engine.health().troubles(),
                .recent = engine.health().recent()};
  for (const auto& [key, letter] : engine.output().dead_letters()) ++status.dead_letters[key.first];
  auto oldest = books.ledger.oldest_undelivered();
  // While the source is away, any change since then may be waiting.
  for (const Health::Trouble& trouble : status.troubles) {
    if (trouble.subject == "source") oldest = std::min(oldest.value_or(trouble.since), trouble.since);
  }
  if (oldest)
    status.lag_seconds =
        std::max(std::chrono::duration<double>{std::chrono::system_clock::now() - *oldest}.count(), 0.0);
  return status;
}

boost::json::value to_json(const Status& status) { return boost::json::object{{"lag_seconds", status.lag_seconds}}; }

}  // namespace tailrace
