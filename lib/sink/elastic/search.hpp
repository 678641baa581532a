// What the requests that read documents share.
#pragma once

#include "lib/base/json.hpp"
#include "lib/sink/elastic/http.hpp"
#include "protocol/search_reply.hpp"

namespace tailrace {

// Throws Outage unless the answer is whole.
search::Reply documents_in(http::Response response, const std::string& index, search::ReplyReader& reader);

// The sink's own spelling of a null query.
boost::json::value or_all(const boost::json::value& query);

}  // namespace tailrace
