// From a file's bytes to the protobuf message that can be trusted.
#include "input/pprof/pprof_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <protozero/pbf_message.hpp>
#include <system_error>
#include <utility>
#include <vector>

#include "input/damage.hpp"
#include "input/gzip_reader.hpp"
#include "input/pprof/pprof_decoder.hpp"
#include "vmprof/formats/pprof/pprof_schema.hpp"
#include "vmprof/io/file_io.hpp"
#include "vmprof/io/gzip_writer.hpp"
#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

using pprof::ProfileField;
using Ending = Inflated::Ending;

std::string read_bytes(const std::string& path, std::size_t max_bytes) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw Error(std::generic_category().message(errno));
  std::string bytes;
  std::vector<char> buffer(std::size_t{64} << 10);
  struct stat status{};
  const auto size_if_known =
      fstat(file.get(), &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
  while (std::max(size_if_known, bytes.size()) <= max_bytes) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      throw Error(std::generic_category().message(errno));
    }
  }
  throw Error("it is larger than the limit of " +
              format_bytes(static_cast<std::int64_t>(max_bytes)));
}

Profile decode_own(std::string_view stream, Ending ending) {
  const WholeFlushes whole = find_whole_flushes(stream);
  if (whole.then_garbage && ending == Ending::whole) {
    throw_damaged("a checksum does not match");
  }
  if (whole.bytes <= opening_checkpoint.size()) {
    throw Error("it was cut short before its first complete write");
  }
  Profile profile = decode_pprof(stream.substr(0, whole.bytes), Producer::vmprof);
  if (ending == Ending::torn || whole.bytes < stream.size()) {
    profile.run().notes.emplace(
        "The file has a torn tail, as when its program was killed while writing; it was recovered "
        "up to its last complete write.");
  }
  return profile;
}

}  // namespace

// A half-overwritten trailer can inflate to well-formed fields, so only a checksum proves a flush.
WholeFlushes find_whole_flushes(std::string_view stream, std::uint32_t checksum,
                                std::size_t enough_bytes) {
  WholeFlushes whole{.checksum = checksum};
  protozero::pbf_message<ProfileField> fields(stream.data(), stream.size());
  const auto position = [&] { return stream.size() - fields.length(); };
  try {
    for (std::size_t start = 0; whole.bytes < enough_bytes && fields.next(); start = position()) {
      if (fields.tag_and_type() !=
          protozero::tag_and_type(ProfileField::checkpoint, protozero::pbf_wire_type::varint)) {
        fields.skip();
        continue;
      }
      checksum = extend_crc32(whole.checksum, stream.substr(whole.bytes, start - whole.bytes));
      whole.then_garbage = fields.get_uint64() != checksum;
      if (whole.then_garbage) break;
      whole.bytes = position();
      whole.checksum = extend_crc32(checksum, stream.substr(start, whole.bytes - start));
    }
  } catch (const protozero::end_of_buffer_exception&) {
    return whole;
  } catch (const protozero::exception&) {
    whole.then_garbage = true;
  }
  return whole;
}

Inflated read_inflated(const std::string& path, std::size_t max_bytes) {
  std::string file = read_bytes(path, max_bytes);
  return is_gzip(file) ? gunzip(file, max_bytes) : Inflated{.bytes = std::move(file)};
}

Profile decode_inflated_pprof(const Inflated& content) {
  if (content.ending == Ending::damaged) throw_damaged("its gzip data is corrupt");
  if (content.bytes.starts_with(opening_checkpoint)) {
    return decode_own(content.bytes, content.ending);
  }
  if (content.ending == Ending::torn) throw_damaged("its gzip data is cut short");
  if (content.bytes.empty()) throw Error("it is empty");
  return decode_pprof(content.bytes, Producer::other);
}

Profile read_pprof(const std::string& path, std::size_t max_bytes) {
  try {
    return decode_inflated_pprof(read_inflated(path, max_bytes));
  } catch (const Error& error) {
    throw Error("cannot read " + printable(path) + ": " + error.what());
  }
}

}  // namespace vmprof
