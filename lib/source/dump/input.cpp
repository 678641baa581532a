#include "lib/source/dump/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <system_error>
#include <vector>

#include "lib/base/errors.hpp"

namespace tailrace::dump {
namespace {

using namespace std::string_view_literals;

constexpr size_t kBlockBytes = 128 << 10;
constexpr size_t kMagicBytes = 6;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

struct Unreadable {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr auto kUnreadable = std::to_array<Unreadable>({
    {"PK\x03\x04", "a zip archive", "unpack it, or pipe it in with `unzip -p` and --dump -"},
    {"BZh", "compressed with bzip2", "unpack it, or pipe it in with `bzip2 -dc` and --dump -"},
    {"\xfd\x37zXZ", "compressed with xz", "unpack it, or pipe it in with `xz -dc` and --dump -"},
    {"\x04\x22\x4d\x18", "compressed with lz4", "unpack it, or pipe it in with `lz4 -dc` and --dump -"},
    {"7z\xbc\xaf", "a 7z archive", "unpack it"},
    {"\xff\xfe", "in UTF-16, as PowerShell's > writes it", "make the dump again with --result-file"},
    {"\xfe\xff", "in UTF-16", "make the dump again with --result-file"},
});

bool is_zstd(std::string_view start) {
  // pzstd begins with a skippable frame, which has one of sixteen magic numbers.
  const bool skippable = start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18"sv;
  return skippable || start.starts_with("\x28\xb5\x2f\xfd");
}

}  // namespace

// Reads the stored bytes, with a buffer for looking ahead.
class Input::File {
 public:
  explicit File(const std::string& path)
      : name_{path == "-" ? "standard input" : path},
        descriptor_{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
    if (descriptor_ < 0) fail();
    struct stat status {};
    if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) total_bytes = status.st_size;
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  const std::string& name() const { return name_; }

  // Returns at least that many bytes without consuming them, or fewer if the file ends first.
  std::string_view peek(size_t bytes = 1) {
    if (ahead_.size() >= bytes) return ahead_;
    size_t size = ahead_.size();
    std::ranges::copy(ahead_, block_.begin());
    for (size_t got = 1; size < bytes && got > 0; size += got) got = read_stored(std::span{block_}.subspan(size));
    return ahead_ = {block_.data(), size};
  }
  void pass(size_t bytes) { ahead_.remove_prefix(bytes); }

  size_t read(std::span<char> out) {
    if (ahead_.empty()) return read_stored(out);
    const size_t size = ahead_.copy(out.data(), out.size());
    pass(size);
    return size;
  }

  std::atomic<uint64_t> bytes_read = 0;
  std::optional<uint64_t> total_bytes;

 private:
  size_t read_stored(std::span<char> out) {
    ssize_t size = 0;
    while ((size = ::read(descriptor_, out.data(), out.size())) < 0) {
      if (errno != EINTR) fail();
    }
    bytes_read += static_cast<size_t>(size);
    return static_cast<size_t>(size);
  }

  [[noreturn]] void fail() const {
    const std::string reason = std::generic_category().message(errno);
    throw SetupError{fmt::format("cannot read the dump {}: {}", name_, reason),
                     "give the path of a file or a folder that a dump tool wrote"};
  }

  std::string name_;
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
  std::string_view ahead_;
  int descriptor_;
};

// Unpacks one gzip member or zstd frame after another.
class Input::Decoder {
 public:
  enum class Format : uint8_t { gzip, zstd };

  Decoder(File& file, Format format) : file_{file}, zstd_{format == Format::zstd ? ZSTD_createDStream() : nullptr} {
    if (zstd_ == nullptr && (format == Format::zstd || inflateInit2(&gzip_, kGzipWindowBits) != Z_OK)) {
      throw std::bad_alloc{};
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    ZSTD_freeDStream(zstd_);
    inflateEnd(&gzip_);
  }

  size_t read(std::span<char> out) {
    for (;;) {
      const std::string_view in = file_.peek();
      if (in.empty() && between_frames_) return 0;
      const size_t size = zstd_ != nullptr ? unpack_zstd(in, out) : unpack_gzip(in, out);
      if (size > 0) return size;
      if (in.empty() && !between_frames_) fail("it is cut short");
    }
  }

 private:
  size_t unpack_gzip(std::string_view in, std::span<char> out) {
    // Tools that write whole blocks pad the last one with zeros.
    if (between_frames_ && in.starts_with('\0')) {
      file_.pass(1);
      return 0;
    }
    const auto room = static_cast<uInt>(std::min<size_t>(out.size(), UINT_MAX));
    gzip_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    gzip_.avail_in = static_cast<uInt>(in.size());
    gzip_.next_out = reinterpret_cast<Bytef*>(out.data());
    gzip_.avail_out = room;
    const int status = inflate(&gzip_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(gzip_.msg != nullptr ? gzip_.msg : zError(status));
    }
    file_.pass(in.size() - gzip_.avail_in);
    between_frames_ = status == Z_STREAM_END;
    if (between_frames_) inflateReset(&gzip_);
    return room - gzip_.avail_out;
  }

  size_t unpack_zstd(std::string_view in, std::span<char> out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(zstd_, &to, &from);
    if (ZSTD_isError(status) != 0) fail(ZSTD_getErrorName(status));
    file_.pass(from.pos);
    between_frames_ = status == 0;
    return to.pos;
  }

  [[noreturn]] void fail(std::string_view reason) const {
    throw SetupError{
        fmt::format("cannot unpack the {} dump {}: {}", zstd_ != nullptr ? "zstd" : "gzip", file_.name(), reason),
        "copy or make the dump again"};
  }

  File& file_;
  ZSTD_DStream* zstd_;
  z_stream gzip_{};
  bool between_frames_ = false;
};

Input::Input(const std::string& path) : file_{std::make_unique<File>(path)} {
  const std::string_view start = file_->peek(kMagicBytes);
  for (const auto& [magic, what, remedy] : kUnreadable) {
    if (start.starts_with(magic)) {
      throw SetupError{fmt::format("the dump {} is {}", file_->name(), what), std::string{remedy}};
    }
  }
  if (start.starts_with("\x1f\x8b")) decoder_ = std::make_unique<Decoder>(*file_, Decoder::Format::gzip);
  if (is_zstd(start)) decoder_ = std::make_unique<Decoder>(*file_, Decoder::Format::zstd);
}

Input::~Input() = default;

size_t Input::read(std::span<char> out) {
  if (out.empty()) return 0;
  return decoder_ ? decoder_->read(out) : file_->read(out);
}

uint64_t Input::bytes_read() const { return file_->bytes_read; }

std::optional<uint64_t> Input::total_bytes() const { return file_->total_bytes; }

}  // namespace tailrace::dump
