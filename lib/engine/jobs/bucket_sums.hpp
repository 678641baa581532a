#pragma once

#include <random>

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
  // Adds a page of the index, and returns its size. While there are more documents to be made, it may decline.
  size_t add_stored(bool are_all_made);
  bool is_listing() const { return listing_ != nullptr; }
  bool are_all_stored() const { return are_all_stored_; }

  uint64_t documents_made() const { return made_count_; }
  uint64_t documents_listed() const { return listed_count_; }
  bool are_all_equal() const { return made_ == stored_; }
  bool differs(std::string_view id) const { return made_[bucket_of(id)] != stored_[bucket_of(id)]; }

 private:
  static constexpr size_t kBuckets = 1 << 16;

  static size_t bucket_of(std::string_view id) { return std::hash<std::string_view>{}(id) % kBuckets; }
  uint64_t digest_of(const Listed& document) const;
  size_t largest_page_bytes() const;
  size_t safe_page_size();
  bool may_list_early();
  void give_up();
  size_t add_page();

  JobContext& context_;
  const std::string target_;
  const uint64_t seed_ = std::random_device{}();  // So that no collision comes twice.
  std::mutex mutex_;
  std::vector<uint64_t> made_ = std::vector<uint64_t>(kBuckets);
  std::vector<uint64_t> stored_ = std::vector<uint64_t>(kBuckets);
  std::atomic<uint64_t> made_count_ = 0;
  std::map<size_t, uint64_t, std::greater<>> sizes_;  // How many documents have about each size, the largest first.
  std::unique_ptr<Listing> listing_;
  size_t page_size_ = 0;
  uint64_t listed_count_ = 0;
  std::optional<bool> lists_early_;
  bool are_all_stored_ = false;
};

}  // namespace tailrace
