#pragma once

#include <list>
#include "lib/base/digest.hpp"
#include "lib/engine/jobs/job_context.hpp"

namespace tailrace {

// Compares the tables with an index in one pass over each. An id picks one of many buckets, and each side adds the
// digests of its documents to that. Where the two sums are equal, the index holds exactly what the rows make. Where
// they differ, that may be a change under way or another spelling, so those ids need a closer look.
class BucketSums {
 public:
  BucketSums(JobContext& context, std::string target) : context_{context}, target_{std::move(target)} {}

  // Whether the index holds most of these documents byte for byte. If not, nearly all buckets would differ.
  bool suits(const std::vector<Document>& sample);
  // Thread-safe.
  void add_made(const std::vector<Document>& documents);
  // Call it after the last add_made(). It adds a page from each slice of the index, and returns the number of their
  // documents, which is 0 at the end. The first call decides how many slices there are.
  size_t add_stored(size_t most_slices);

  uint64_t documents_made() const { return made_count_; }
  bool are_all_equal() const { return made_ == stored_; }
  bool differs(std::string_view id) const { return made_[bucket_of(id)] != stored_[bucket_of(id)]; }

 private:
  static constexpr size_t kBuckets = 1 << 16;

  // Each has its own connection, so that they can be read at once.
  struct Slice {
    Slice(JobContext& context, const std::string& target, Search search)
        : client{context.sink.connect()},
          reader{*client, context.reader.layout(), context.stop},
          listing{reader.list(target, std::move(search))} {}

    const std::unique_ptr<IndexClient> client;
    TargetReader reader;
    std::unique_ptr<Listing> listing;  // Null after its end.
  };

  static size_t bucket_of(std::string_view id) { return std::hash<std::string_view>{}(id) % kBuckets; }
  uint64_t digest_of(const DocumentRef& ref, std::string_view source) const;
  size_t page_size(size_t budget_bytes) const;
  bool open_slices(size_t most_slices);
  size_t add_page_of(Slice& slice);

  JobContext& context_;
  const std::string target_;
  const KeyedHash hash_;
  std::mutex mutex_;
  std::vector<uint64_t> made_ = std::vector<uint64_t>(kBuckets);
  std::vector<uint64_t> stored_ = std::vector<uint64_t>(kBuckets);
  uint64_t made_count_ = 0;
  std::map<size_t, uint64_t, std::greater<>> sizes_;  // How many documents have about each size, the largest first.
  std::list<Slice> slices_;
};

}  // namespace tailrace
