#include "lib/engine/jobs/bucket_sums.hpp"
#include "lib/engine/jobs/owners.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace tailrace {
namespace {

// The most that an index allows by default. The sink needs a sixth less time than for pages of half the size.
constexpr size_t kMostListedAtOnce = 10'000;
// For the pages of all listings together. A listing needs about three times the memory of its page.
constexpr size_t kListingBytes = 8 << 20;
constexpr size_t kMadeBeforeListing = 500;

}  // namespace

uint64_t BucketSums::digest_of(const Listed& document) const {
  uint64_t digest = seed_;
  for (const std::string_view part : {document.id, document.routing, document.member, document.source})
    digest = XXH3_64bits_withSeed(part.data(), part.size(), digest);
  return digest;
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
  struct Made {
    size_t bucket;
    uint64_t digest;
    size_t size;
  };
  std::vector<Made> all;
  all.reserve(documents.size());
  for (const Document& document : documents) {
    if (!document.wanted) continue;
    const DocumentRef& ref = document.ref;
    const std::string& source = document.fault.empty() ? document.body : document.fault;
    all.push_back(
        {bucket_of(ref.id), digest_of({ref.id, ref.routing, ref.member, source}), std::bit_ceil(source.size())});
  }
  const std::scoped_lock lock{mutex_};
  for (const auto& [bucket, digest, size] : all) {
    made_[bucket] += digest;
    ++sizes_[size];
  }
  made_count_ += all.size();
}

size_t BucketSums::largest_page_bytes() const {
  const size_t listings = context_.jobs.running(Job::Kind::verify) + context_.jobs.running(Job::Kind::reindex);
  return kListingBytes / std::max<size_t>(listings, 1);
}

// A listing's pages all have one size, so it must be safe even if the largest documents come together.
size_t BucketSums::safe_page_size() {
  const size_t most_bytes = largest_page_bytes();
  const std::scoped_lock lock{mutex_};
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [size, documents] : sizes_) {
    const size_t fitting = std::min<size_t>(documents, (most_bytes - bytes) / size);
    count += fitting;
    bytes += fitting * size;
    if (fitting < documents) return std::clamp<size_t>(count, 2, kMostListedAtOnce);
  }
  // Any further document is taken to be as large as the largest so far.
  const size_t more = sizes_.empty() ? 0 : (most_bytes - bytes) / sizes_.begin()->first;
  return std::clamp<size_t>(count + more, 2, kMostListedAtOnce);
}

// The documents so far stand for the rest only in an index that holds nobody else's.
bool BucketSums::may_list_early() {
  if (!lists_early_ && documents_made() >= kMadeBeforeListing) {
    Owners owners{context_, target_};
    lists_early_ = owners.of({}).is_made_by_tailrace() && !owners.of({}).is_shared();
  }
  return lists_early_ == true;
}

// Every id then gets the closer look.
void BucketSums::give_up() {
  std::ranges::transform(made_, stored_.begin(), std::bit_not{});
  are_all_stored_ = true;
}

size_t BucketSums::add_stored(bool are_all_made) {
  if (listing_ && page_size_ > 2 * safe_page_size()) {
    listing_.reset();
    lists_early_ = false;
  }
  if (!listing_) {
    if (are_all_stored_ || (!are_all_made && !may_list_early())) return 0;
    // If many documents have no row here, their sizes are unknown, and most buckets would differ anyway.
    if (are_all_made && context_.indices.count(target_, nullptr) > made_count_ + made_count_ / 8) {
      give_up();
      return 0;
    }
    page_size_ = safe_page_size();
    listing_ = context_.indices.list(
        target_, {.with_sources = true, .page_size = page_size_, .largest_page_bytes = 3 * largest_page_bytes()});
  }
  try {
    return add_page();
  } catch (const AnswerTooLarge&) {
    listing_.reset();
    lists_early_ = false;
    if (are_all_made) give_up();
    return 0;
  }
}

size_t BucketSums::add_page() {
  if (!listing_->has_begun()) {
    std::ranges::fill(stored_, 0);
    listed_count_ = 0;
  }
  const auto page = listing_->next(context_.stop);
  for (const Listed& document : page) stored_[bucket_of(document.id)] += digest_of(document);
  listed_count_ += page.size();
  are_all_stored_ = page.empty();
  if (are_all_stored_) listing_.reset();
  return page.size();
}

}  // namespace tailrace
