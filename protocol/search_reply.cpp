#include "protocol/search_reply.hpp"

#include <simdjson.h>

#include "protocol/decode_error.hpp"

namespace tailrace::search {
namespace {

// This uses the on-demand parser, because that leaves _source as it was written.
using simdjson::ondemand::object;
using simdjson::ondemand::raw_json_string;

Hit read_hit(object members) {
  Hit hit;
  for (auto member : members) {
    const raw_json_string key = member.key();
    auto value = member.value();
    if (key == "_id") {
      hit.id = std::string_view{value};
    } else if (key == "_routing") {
      hit.routing = std::string_view{value};
    } else if (key == "_index") {
      hit.index = std::string_view{value};
    } else if (key == "found") {
      hit.found = bool{value};
    } else if (key == "_source") {
      hit.source = value.get_object().value().raw_json();
      hit.source = hit.source.substr(0, hit.source.rfind('}') + 1);
    } else if (key == "error") {
      const std::string_view type = value["type"];
      if (type != "index_not_found_exception" && type != "routing_missing_exception") {
        throw DecodeError{"a document could not be read: " + std::string{type} + " in " + std::string{hit.index}};
      }
      hit.found = false;
    }
  }
  return hit;
}

}  // namespace

struct ReplyReader::Parser : simdjson::ondemand::parser {};

ReplyReader::ReplyReader() : parser_{std::make_unique<Parser>()} {}
ReplyReader::~ReplyReader() = default;

Reply ReplyReader::read(std::string body) try {
  body_ = std::move(body);
  body_.reserve(body_.size() + simdjson::SIMDJSON_PADDING);
  // Pages differ a little in size, and the parser would get new memory for each that is the largest so far.
  if (body_.size() > parser_->capacity() && parser_->allocate(body_.size() + body_.size() / 8)) throw std::bad_alloc{};
  hits_.clear();
  simdjson::ondemand::document document = parser_->iterate(body_);
  Reply reply;
  bool has_list = false;
  const auto read_list = [&](simdjson::ondemand::array list) {
    has_list = true;
    for (auto hit : list) hits_.push_back(read_hit(hit.get_object()));
  };
  for (auto member : document.get_object()) {
    const std::string_view key = member.unescaped_key();
    auto value = member.value();
    if (key == "_scroll_id") {
      reply.scroll_id = std::string_view{value};
    } else if ((key == "timed_out" && bool{value}) || (key == "_shards" && uint64_t{value["failed"]} != 0)) {
      throw DecodeError{"not every shard answered"};
    } else if (key == "docs") {
      read_list(value);
    } else if (key == "hits") {
      for (auto inner : value.get_object()) {
        const raw_json_string name = inner.key();
        if (name == "total") reply.total = inner.value()["value"];
        if (name == "hits") read_list(inner.value());
      }
    }
  }
  if (!has_list) throw DecodeError{"the reply lists no documents"};
  reply.hits = hits_;
  return reply;
} catch (const simdjson::simdjson_error& error) {
  throw DecodeError{std::string{"the reply does not parse: "} + error.what()};
}

}  // namespace tailrace::search
