#include "test/harness/bulk.hpp"

#include <fmt/format.h>

#include <map>

namespace tailrace::test {

std::vector<BulkAction> parse_bulk(std::string_view body) {
  std::vector<BulkAction> actions;
  const auto lines = split(body, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto meta = Json::parse(lines[i]).items.at(0);
    auto& action = actions.emplace_back(BulkAction{meta.key, meta, "", lines[i] + '\n'});
    if (action.verb == "delete") continue;
    action.source = lines.at(++i);
    action.lines += action.source + '\n';
  }
  return actions;
}

Documents apply_bulk(std::string_view body) {
  std::map<std::string, std::string> sources;
  for (const auto& action : parse_bulk(body)) sources[action.meta["_id"].text] = action.source;
  Documents documents;
  for (const auto& [id, source] : sources) {
    if (!source.empty()) documents.push_back({id, Json::parse(source)});
  }
  return documents;
}

HttpReply refusal(int status, const std::string& type) {
  return {status, fmt::format(R"({{"error":{{"type":"{}","reason":"staged by a test"}},"status":{}}})", type, status)};
}

HttpReply refuse_items(const HttpProxy& proxy, const HttpRequest& request, int status, const std::string& type,
                       const std::function<bool(const BulkAction&)>& chosen) {
  std::vector<std::string> items;
  auto rest = request;
  rest.body.clear();
  for (const auto& action : parse_bulk(request.body)) {
    const bool refused = chosen(action);
    items.push_back(refused ? fmt::format(R"({{"{}":{}}})", action.verb, refusal(status, type).body) : "");
    if (!refused) rest.body += action.lines;
  }
  if (rest.body.size() == request.body.size()) return proxy.forward(request);

  if (!rest.body.empty()) {
    // With no filter, the reply has an item for every action.
    rest.target = rest.target.substr(0, rest.target.find('?'));
    auto reply = proxy.forward(rest);
    if (reply.status != 200) return reply;
    const auto answers = reply.json()["items"].items;
    size_t next = 0;
    for (auto& item : items) {
      if (item.empty()) item = answers.at(next++).dump();
    }
  }
  return {200, fmt::format(R"({{"errors":true,"items":[{}]}})", fmt::join(items, ","))};
}

}  // namespace tailrace::test
