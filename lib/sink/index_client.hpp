#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/base/json.hpp"
#include "lib/document/mapping.hpp"
#include "lib/model/keys.hpp"

namespace tailrace {

// What the sink holds under a name.
struct IndexInfo {
  std::string concrete;  // Behind an alias, the index that takes writes.
  std::string uuid;      // Where the sink shows none, it is what mark() has left on the index, or else empty.
  bool aliased = false;
  bool is_data_stream = false;
  std::vector<std::string> members;  // All indices behind the name.
  boost::json::value mappings;
  boost::json::value settings;
  boost::json::object aliases;  // Of all members, with their filters and routing.

  // The states that write to the index, as an object. It is null unless tailrace created the index.
  const boost::json::value& writers() const { return at_path(mappings, "/_meta/tailrace/writers"); }
};

struct NewIndex {
  std::string name;
  // If set, `name` is the concrete index, which nobody should search until promote(). Otherwise it becomes an alias.
  bool is_generation = false;
  bool replaces_index = false;  // An index has that name now, and is removed.
  boost::json::object body;
  std::string origin;                 // Where the config has the mapping.
  std::vector<std::string> spanning;  // For a member, the aliases that it shares with the others. It gets them at once.
};

struct AliasChange {
  enum class Kind { add, remove, remove_index };

  Kind kind;
  std::string index;
  std::string alias;
  boost::json::object definition;
};

struct StoredDocument {
  bool found = false;
  std::string routing;
  std::string source;
};

class AnswerTooLarge : public Outage {
 public:
  using Outage::Outage;
};

// What to list.
struct Search {
  boost::json::value query;  // Null stands for all documents.
  bool with_sources = false;
  size_t page_size = 2000;
  size_t largest_page_bytes = 32 << 20;  // For a larger one, the listing throws AnswerTooLarge.
  // The slices of one index do not overlap, and a document stays in its slice until it is written again.
  size_t slice = 0;
  size_t slices = 1;
};

// A document of a listing's page.
struct Listed {
  std::string_view id;
  std::string_view routing;
  std::string_view member;
  std::string_view source;  // Empty unless the search asked for sources.

  DocumentRef ref() const { return {std::string{id}, std::string{routing}, std::string{member}}; }
};

// Goes through the documents that matched a query when the listing began.
class Listing {
 public:
  virtual ~Listing() = default;

  // The page is valid until the next call, and is empty at the end. After an exception the listing starts again, since
  // a page may have been lost.
  virtual std::span<Listed> next(const std::stop_token& stop) = 0;
  virtual bool has_begun() const = 0;
};

// Inspects and manages the sink's indices. Only one thread at a time may use it.
//
// Calls throw Outage if the sink does not give a whole answer, so a failure is never mistaken for a missing index or
// document.
class IndexClient {
 public:
  enum class Content { none, whole };

  virtual ~IndexClient() = default;

  // Also used to test whether the sink is up. Throws SetupError if the sink refuses our credentials.
  virtual SinkFlavour identify(const std::stop_token& stop) = 0;
  virtual std::optional<IndexInfo> find(const std::string& name, const std::stop_token& stop) = 0;
  // Each index behind the alias, with only its name, UUID, aliases and _meta. Nothing if this sink keeps no indices.
  virtual std::optional<std::vector<IndexInfo>> behind(const std::string& /*alias*/, const std::stop_token& /*stop*/) {
    return std::nullopt;
  }
  // What the index templates give to a new index for this alias, as the body of a request to create it.
  virtual boost::json::object template_for(const std::string& alias, const std::stop_token& stop) = 0;
  // Returns nothing if this sink keeps no indices. Throws SetupError if it will never accept the body.
  virtual std::optional<IndexInfo> create(NewIndex index, const std::stop_token& stop) = 0;
  // Adds fields or _meta. Returns the sink's reason if it will never accept them.
  virtual std::optional<std::string> extend_mapping(const IndexInfo& index, const boost::json::object& change,
                                                    const std::stop_token& stop) = 0;
  // Gives an index that has no `uuid` a mark of its own, so that a later index of the same name can be told from it.
  virtual IndexInfo mark(IndexInfo index, const std::stop_token& /*stop*/) { return index; }
  // Undoes what an earlier release may have left on the index.
  virtual void clean_up(const IndexInfo& /*index*/, const std::stop_token& /*stop*/) {}

  virtual std::string next_generation(const std::string& alias, const std::stop_token& stop) = 0;
  // Makes searches of a generation see its documents, which they do not while it is filled.
  virtual void turn_refreshes_on(const IndexInfo& /*generation*/, const std::stop_token& /*stop*/) {}
  // Makes all the changes in one atomic step.
  virtual void change_aliases(const std::vector<AliasChange>& /*changes*/, const std::stop_token& /*stop*/) {}
  // Points the alias at the generation in one atomic step, together with all other aliases of the `old` index.
  virtual void promote(const IndexInfo& generation, const std::optional<IndexInfo>& old,
                       const std::stop_token& stop) = 0;
  virtual void remove(const std::string& concrete, const std::stop_token& stop) = 0;

  // These three see every write that was acknowledged. `index` may be a few names with commas between them. A
  // listing gives each document's concrete index as its `member`, and get() reads a `member` in place of `index`.
  // A null query stands for all documents. count() returns nothing if the sink refuses the query.
  virtual std::optional<uint64_t> count(const std::string& index, const boost::json::value& query,
                                        const std::stop_token& stop) = 0;
  virtual std::vector<StoredDocument> get(const std::string& index, const std::vector<DocumentRef>& refs,
                                          Content content, const std::stop_token& stop) = 0;
  // It may give more documents than match. Returns null if this sink cannot be read.
  virtual std::unique_ptr<Listing> list(const std::string& index, Search search) = 0;
};

// Returns an error if writes under this name cannot keep documents right, as with a data stream.
std::optional<SetupError> unfit_for_writing(const std::string& name, const IndexInfo& index);

}  // namespace tailrace
