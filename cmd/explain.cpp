#include "lib/app/status/explain.hpp"

#include <fmt/core.h>

#include "cmd/sinks.hpp"
#include "lib/app/control/inquiry.hpp"
#include "lib/base/text.hpp"

namespace tailrace::cmd {
namespace {

struct ExplainArguments {
  std::string index;
  std::string id;
};

void print_indented(const std::string& line) { fmt::print("  {}\n", printable(line)); }

void print_rows(const std::vector<Explanation::Source>& rows) {
  if (rows.empty()) fmt::print("Row\n  none\n");
  for (const auto& [table, rule, values] : rows) {
    fmt::print("Row of {}{}\n", printable(table), rule.empty() ? "" : ", by the rule at " + printable(rule));
    size_t width = 0;
    for (const auto& [column, value] : values) width = std::max(width, column.size());
    for (const auto& [column, value] : values) print_indented(fmt::format("{:<{}}  {}", column, width, value));
  }
}

void print_copies(std::string_view heading, const std::vector<Explanation::Copy>& copies) {
  fmt::print("{}\n", heading);
  if (copies.empty()) print_indented("none");
  for (const auto& [routing, body, member] : copies)
    print_indented(fmt::format("{}{}{}", body, member.empty() ? "" : " in " + member,
                               routing.empty() ? "" : " with routing " + routing));
}

const char* sentence_for(Explanation::Verdict verdict) {
  switch (verdict) {
    case Explanation::Verdict::uncompared: return "The index has the document, but its fields cannot be compared";
    case Explanation::Verdict::unknown: return "It is not known what the source gives";
    case Explanation::Verdict::differ: return "They differ";
    case Explanation::Verdict::agree: break;
  }
  return "They agree";
}

Exit print_explanation(const Explanation& explanation) {
  print_rows(explanation.rows);
  if (!explanation.links.empty()) fmt::print("Links\n");
  for (const std::string& link : explanation.links) print_indented(link);
  print_copies(explanation.pipeline.empty()
                   ? "Document that it should give"
                   : "Document that it should give to the pipeline " + printable(explanation.pipeline),
               explanation.expected);
  print_copies("Document in the index", explanation.stored);
  fmt::print("{}\n", sentence_for(explanation.verdict));
  for (const std::string& reason : explanation.reasons) print_indented(reason);
  return Exit::done;
}

Printer explain_id(const ExplainArguments& arguments, const Config& config, const std::stop_token& stop) {
  const auto explanation =
      explain_document(config, arguments.index, arguments.id, control::status({config}, stop), stop);
  return [explanation] { return print_explanation(explanation); };
}

}  // namespace

Command explain() {
  const auto arguments = std::make_shared<ExplainArguments>();
  return {"explain",
          "Show one row, the document it should give, the one in the index, and why they differ",
          {"tailrace explain products 42", "tailrace explain order_items 1001:3", "tailrace explain -- balances -7"},
          {{"INDEX", &arguments->index, "The index, as the rules name it"},
           {"ID", &arguments->id, "The document's id, with any id_prefix"}},
          [arguments](const Common& common, const std::stop_token& stop) {
            return on_sinks(common.sinks(), {.index = arguments->index, .reads_indices = true},
                            [&](const Config& config) { return explain_id(*arguments, config, stop); });
          }};
}

}  // namespace tailrace::cmd
