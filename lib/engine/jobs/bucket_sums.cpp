#include "lib/engine/jobs/bucket_sums.hpp"

#include <bit>
#include <future>

namespace tailrace {
namespace {

constexpr size_t kMostListedAtOnce = 5000;
constexpr size_t kListedBytesAtOnce = 8 << 20;

}  // namespace

uint64_t BucketSums::digest_of(const DocumentRef& ref, std::string_view source) const {
  uint64_t digest = hash_.of(ref.id).front();
  if (!ref.routing.empty() || !ref.member.empty())
    digest = hash_.of(ref.routing, hash_.of(ref.member, digest).front()).front();
  return hash_.of(source, digest).front();
}

bool BucketSums::suits(const std::vector<Document>& sample) {
  std::vector<DocumentRef> refs;
  std::vector<std::string_view> bodies;
  for (const Document& document : sample) {
    if (!document.wanted) continue;
    refs.push_back(document.ref);
    bodies.push_back(document.body);
  }
  const auto stored = context_.indices.get(target_, refs, IndexClient::Content::whole);
  size_t equal = 0;
  for (size_t at = 0; at < refs.size(); ++at) equal += stored[at].found && stored[at].source == bodies[at] ? 1 : 0;
  return 2 * equal >= refs.size();
}

void BucketSums::add_made(const std::vector<Document>& documents) {
  std::vector<uint64_t> digests;
  digests.reserve(documents.size());
  for (const Document& document : documents)
    digests.push_back(digest_of(document.ref, document.fault.empty() ? document.body : document.fault));
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < documents.size(); ++at) {
    if (!documents[at].wanted) continue;
    made_[bucket_of(documents[at].ref.id)] += digests[at];
    ++sizes_[std::bit_ceil(documents[at].body.size())];
    ++made_count_;
  }
}

// A listing's pages all have one size, so it must be safe even if the largest documents come together.
size_t BucketSums::page_size(size_t budget_bytes) const {
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [size, documents] : sizes_) {
    const size_t fitting = std::min<size_t>(documents, (budget_bytes - bytes) / size);
    count += fitting;
    bytes += fitting * size;
    if (fitting < documents) return std::clamp<size_t>(count, 2, kMostListedAtOnce);
  }
  return std::clamp<size_t>(count + 1, 2, kMostListedAtOnce);
}

// If many documents have no row here, their sizes are unknown, and most buckets would differ anyway.
bool BucketSums::open_slices(size_t most_slices) {
  if (const uint64_t stored = context_.indices.count(target_, nullptr).value_or(0);
      stored > made_count_ + made_count_ / 8) {
    std::ranges::transform(made_, stored_.begin(), std::bit_not{});
    return false;
  }
  std::ranges::fill(stored_, 0);
  // The slices of a family would shift if it gained a member in between.
  const bool is_whole = made_count_ < 2 * kMostListedAtOnce || context_.indices.is_family(target_);
  Search search{.with_sources = true, .slices = is_whole ? 1 : most_slices};
  search.page_size = page_size(kListedBytesAtOnce / search.slices);
  for (; search.slice < search.slices; ++search.slice) slices_.emplace_back(context_, target_, search);
  return true;
}

size_t BucketSums::add_page_of(Slice& slice) {
  const auto refs = slice.listing->next(context_.stop);
  std::vector<uint64_t> digests;
  digests.reserve(refs.size());
  for (size_t at = 0; at < refs.size(); ++at) digests.push_back(digest_of(refs[at], slice.listing->source(at)));
  if (refs.empty()) slice.listing.reset();
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < refs.size(); ++at) stored_[bucket_of(refs[at].id)] += digests[at];
  return refs.size();
}

size_t BucketSums::add_stored(size_t most_slices) try {
  if (slices_.empty() && !open_slices(most_slices)) return 0;
  std::vector<std::future<size_t>> others;
  for (auto slice = std::next(slices_.begin()); slice != slices_.end(); ++slice)
    others.push_back(std::async(std::launch::async, [this, slice] { return add_page_of(*slice); }));
  size_t count = add_page_of(slices_.front());
  for (auto& other : others) count += other.get();
  slices_.remove_if([](const Slice& slice) { return !slice.listing; });
  return count;
} catch (...) {
  // A page may have been lost, so all start again.
  slices_.clear();
  throw;
}

}  // namespace tailrace
