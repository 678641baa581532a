#include "lib/engine/jobs/job_context.hpp"

namespace tailrace {

JobContext::JobContext(const ReaderParts& parts, const Layout& layout, Purpose purpose, std::stop_token stop_token)
    : ReaderParts{parts},
      stop{std::move(stop_token)},
      reader{connect, layout, stop,
             [this, &layout](const auto& plans) { index_manager.prepare(layout, plans, Binding::lenient, stop); }},
      indices{*client, layout, stop},
      writer{reader, epoch, targets, output, sink, indices, dirty, registry, purpose, stop} {}

}  // namespace tailrace
