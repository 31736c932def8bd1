#include "vmprof/output/pprof_decoder.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "vmprof/output/pprof_comments.hpp"
#include "vmprof/output/pprof_fields.hpp"
#include "vmprof/output/pprof_schema.hpp"
#include "vmprof/output/pprof_times.hpp"
#include "vmprof/output/terminal_text.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof {
namespace {

using namespace pprof;
using protozero::pbf_reader;

constexpr std::size_t max_sample_types = 64;
constexpr std::size_t max_comment_bytes = 4096;
// One byte can name a location of many inlined frames, which would make a small file a long job.

constexpr std::size_t frames_per_byte = 32;
constexpr const char* not_a_profile = "it is not a pprof profile";

[[noreturn]] void damaged(const std::string& fault) {
  throw Error("it is damaged (" + fault + ")");
}

template <typename Table>
const auto& look_up(const Table& table, std::uint64_t id, const char* what) {
  const auto entry = table.find(id);
  if (entry == table.end()) damaged(std::string("it refers to a missing ") + what);
  return entry->second;
}

// Fields come in any order, so each kind has a pass of its own, after the kinds that it refers to.
class Decoder {
 public:
  explicit Decoder(Producer producer) : producer_(producer) {}

  Profile decode(std::string_view message) && {
    read_tables_and_samples(message);
    if (is_ours()) read_times();
    return std::move(profile_);
  }

  // The bytes need not outlive the call.
  void decode_more(std::string_view flushes) {
    const std::size_t known = strings_.size();
    read_tables_and_samples(flushes);
    for (std::string_view& text : std::span(strings_).subspan(known)) {
      text = kept_strings_.emplace_back(text);
    }
    sites_.clear();
  }

  [[nodiscard]] const Profile& profile() const { return profile_; }

 private:
  [[nodiscard]] bool is_ours() const { return producer_ == Producer::vmprof; }

  void read_tables_and_samples(std::string_view message) {
    message_ = message;
    frames_left_ = max_sample_frames + frames_per_byte * message.size();
    read_all(ProfileField::string_table, &Decoder::read_string);
    if (strings_.empty() || !strings_.front().empty()) throw Error(not_a_profile);
    string_ids_.resize(strings_.size());
    RunInfo run = read_run(profile_.run());
    if (sample_types_.empty()) start_profile();
    profile_.run() = std::move(run);
    read_all(ProfileField::mapping, &Decoder::read_mapping);
    read_all(ProfileField::function, &Decoder::read_function);
    read_all(ProfileField::location, &Decoder::read_location);
    if (is_ours()) read_all(ProfileField::source_line, &Decoder::read_source_line);
    read_all(ProfileField::sample, &Decoder::read_sample);
  }

  void start_profile() {
    // In one of our files that another tool rewrote, addresses are still bytecode offsets.
    if (std::ranges::count(strings_, format_version_comment()) > 0) {
      usual_kind_ = FunctionKind::script;
    }
    read_all(ProfileField::sample_type, &Decoder::read_sample_type);
    if (sample_types_.empty()) throw Error(not_a_profile);
    profile_ = Profile(sample_types_, Limits::for_files());
  }

  void read_all(ProfileField wanted, void (Decoder::*read)(std::string_view)) {
    for_each_field<ProfileField>(message_, [&](ProfileField tag, pbf_reader& field) {
      if (tag == wanted) (this->*read)(read_bytes(field));
    });
  }

  [[nodiscard]] std::string_view text(std::uint64_t index) const {
    if (index >= strings_.size()) damaged("it refers to a missing string");
    return strings_[index];
  }

  StringId read_string_id(pbf_reader& field) { return string_id(read_number(field)); }

  StringId string_id(std::uint64_t index) {
    const std::string_view bytes = text(index);
    if (string_ids_[index] == StringId::empty) string_ids_[index] = profile_.intern(bytes);
    return string_ids_[index];
  }

  void read_string(std::string_view bytes) {
    if (strings_.size() >= Limits::for_files().strings) throw Error("it has too many strings");
    strings_.push_back(bytes);
  }

  [[nodiscard]] RunInfo read_run(RunInfo run) const {
    for_each_field<ProfileField>(message_, [&](ProfileField tag, pbf_reader& field) {
      if (tag == ProfileField::time_nanos) {
        run.start_unix_ns = static_cast<std::int64_t>(read_number(field));
      } else if (tag == ProfileField::duration_nanos) {
        run.duration_ns = static_cast<std::int64_t>(read_number(field));
      } else if (tag == ProfileField::comment) {
        read_numbers(field, [&](std::uint64_t index) {
          apply_comment(text(index).substr(0, max_comment_bytes), run);
        });
      }
    });
    // A tool that merged or filtered the samples has left these behind.
    if (!is_ours()) {
      run.counters.clear();
      run.rotation_id = run.rotation_part = 0;
    }
    return run;
  }

  void read_sample_type(std::string_view message) {
    SampleType type;
    for_each_field<ValueTypeField>(message, [&](ValueTypeField tag, pbf_reader& field) {
      if (tag == ValueTypeField::type) type.name = cut_end(text(read_number(field)), 256);
      if (tag == ValueTypeField::unit) type.unit = cut_end(text(read_number(field)), 256);
    });
    if (sample_types_.size() >= max_sample_types) throw Error("it has too many sample types");
    // Some producers give one name to several columns; the model finds a column by its name.
    while (std::ranges::count(sample_types_, type.name, &SampleType::name) > 0) type.name += '\'';
    sample_types_.push_back(std::move(type));
  }

  void read_mapping(std::string_view message) {
    std::uint64_t id = 0;
    StringId file{};
    for_each_field<MappingField>(message, [&](MappingField tag, pbf_reader& field) {
      if (tag == MappingField::id) id = read_number(field);
      if (tag == MappingField::filename) file = read_string_id(field);
    });
    mapping_files_[id] = file;
  }

  void read_function(std::string_view message) {
    using enum FunctionField;
    std::uint64_t file_id = 0;
    Function function;
    StringId fallback_name{};
    for_each_field<FunctionField>(message, [&](FunctionField tag, pbf_reader& field) {
      if (tag == id) file_id = read_number(field);
      if (tag == name) function.name = read_string_id(field);
      if (tag == system_name) fallback_name = read_string_id(field);
      if (tag == filename) function.file = read_string_id(field);
      if (tag == start_line) function.first_line = static_cast<std::int32_t>(read_number(field));
      if (!is_ours()) return;
      if (tag == variant) function.variant = static_cast<std::uint32_t>(read_number(field));
      if (tag == kind) {
        function.kind = static_cast<FunctionKind>(
            std::min<std::uint64_t>(read_number(field), index_of(FunctionKind::placeholder)));
      }
    });
    if (function.name == StringId::empty) function.name = fallback_name;
    if (!is_ours()) function.kind = kind_by_name(profile_.text(function.name), usual_kind_);
    if (!functions_.emplace(file_id, profile_.intern(function)).second) {
      damaged("two functions have one id");
    }
  }

  [[nodiscard]] Location read_line(std::string_view message) const {
    Location location;
    std::uint64_t function_id = 0;
    for_each_field<LineField>(message, [&](LineField tag, pbf_reader& field) {
      if (tag == LineField::function_id) function_id = read_number(field);
      if (tag == LineField::line) location.line = static_cast<std::int32_t>(read_number(field));
    });
    location.function = look_up(functions_, function_id, "function");
    return location;
  }

  // Each inlined line becomes a frame of its own, and a bare address a function named after it.
  void read_location(std::string_view message) {
    std::uint64_t id = 0;
    std::uint64_t mapping = 0;
    std::uint64_t address = 0;
    StringId opcode{};
    std::vector<Location> lines;
    for_each_field<LocationField>(message, [&](LocationField tag, pbf_reader& field) {
      if (tag == LocationField::id) id = read_number(field);
      if (tag == LocationField::mapping_id) mapping = read_number(field);
      if (tag == LocationField::address) address = read_number(field);
      if (tag == LocationField::line) lines.push_back(read_line(read_bytes(field)));
      if (tag == LocationField::opcode && is_ours()) opcode = read_string_id(field);
    });
    if (lines.empty()) {
      lines.push_back({profile_.intern(Function{.name = profile_.intern(format_address(address)),
                                                .file = mapping_files_[mapping],
                                                .kind = FunctionKind::machine})});
    }
    const auto [entry, is_new] = locations_.try_emplace(id);
    if (!is_new) damaged("two locations have one id");
    for (const Location& line : lines) {
      entry->second.push_back(profile_.intern(Location{line.function, line.line, address, opcode}));
    }
  }

  void read_source_line(std::string_view message) {
    std::uint64_t location = 0;
    std::string_view line;
    for_each_field<SourceLineField>(message, [&](SourceLineField tag, pbf_reader& field) {
      if (tag == SourceLineField::location_id) location = read_number(field);
      if (tag == SourceLineField::text) line = text(read_number(field));
    });
    profile_.set_source_line(look_up(locations_, location, "location").front(), line);
  }

  Label read_label(std::string_view message) {
    Label label;
    std::int64_t number = 0;
    std::string_view unit;
    for_each_field<LabelField>(message, [&](LabelField tag, pbf_reader& field) {
      if (tag == LabelField::key) label.key = read_string_id(field);
      if (tag == LabelField::str) label.value = read_string_id(field);
      if (tag == LabelField::num) number = static_cast<std::int64_t>(read_number(field));
      if (tag == LabelField::num_unit) unit = text(read_number(field)).substr(0, 64);
    });
    if (label.value != StringId::empty) return label;
    return profile_.label(profile_.text(label.key),
                          std::to_string(number) + (unit.empty() ? "" : " ") + std::string(unit));
  }

  // The model keeps the opcode in the leaf's location; the label is for other readers.
  void move_opcode_label_to_leaf() {
    if (frames_.empty()) return;
    Location leaf = profile_.location(frames_.front());
    if (is_ours() && leaf.opcode == StringId::empty) return;
    const auto label = std::find_if(labels_.rbegin(), labels_.rend(), [&](const Label& candidate) {
      return profile_.text(candidate.key) == opcode_label;
    });
    if (label == labels_.rend()) return;
    if (std::exchange(leaf.opcode, label->value) != label->value)
      frames_[0] = profile_.intern(leaf);
    labels_.erase(std::next(label).base());
  }

  void read_sample(std::string_view message) {
    frames_.clear();
    labels_.clear();
    values_.clear();
    const auto add_frames = [&](std::uint64_t id) {
      const std::vector<LocationId>& lines = look_up(locations_, id, "location");
      if (frames_.size() + lines.size() > max_sample_frames) damaged("a callstack is too deep");
      if (lines.size() > frames_left_)
        throw Error("its inlined calls expand past the limit of 32 frames a byte");
      frames_left_ -= lines.size();
      frames_.insert(frames_.end(), lines.begin(), lines.end());
    };
    const auto add_value = [&](std::uint64_t value) {
      if (values_.size() == sample_types_.size()) damaged("a sample has too many values");
      values_.push_back(static_cast<std::int64_t>(value));
    };
    for_each_field<SampleField>(message, [&](SampleField tag, pbf_reader& field) {
      if (tag == SampleField::location_id) read_numbers(field, add_frames);
      if (tag == SampleField::value) read_numbers(field, add_value);
      if (tag == SampleField::label) labels_.push_back(read_label(read_bytes(field)));
    });
    if (values_.size() < sample_types_.size()) damaged("a sample has too few values");
    move_opcode_label_to_leaf();
    const SiteId site = profile_.add(frames_, profile_.intern(labels_), values_);
    if (is_ours()) sites_.push_back(site);
  }

  void read_times() {
    const FileIds ids{
        .string = [&](std::uint64_t index) { return string_id(index); },
        .function = [&](std::uint64_t id) { return look_up(functions_, id, "function"); },
        .location = [&](std::uint64_t id) { return look_up(locations_, id, "location").front(); },
        .samples = sites_};
    decode_times(message_, ids, profile_);
  }

  std::string_view message_;
  Producer producer_;
  std::size_t frames_left_ = 0;
  FunctionKind usual_kind_ = FunctionKind::machine;
  Profile profile_{std::vector<SampleType>()};
  std::vector<SampleType> sample_types_;

  // By the file's indices and ids.
  std::vector<std::string_view> strings_;
  std::deque<std::string> kept_strings_;  // what those of earlier flushes point into
  std::vector<StringId> string_ids_;      // interned on first use
  std::unordered_map<std::uint64_t, StringId> mapping_files_;
  std::unordered_map<std::uint64_t, FunctionId> functions_;
  std::unordered_map<std::uint64_t, std::vector<LocationId>> locations_;
  std::vector<SiteId> sites_;  // of each sample

  // The sample being read.
  std::vector<LocationId> frames_;
  std::vector<Label> labels_;
  std::vector<std::int64_t> values_;
};

}  // namespace

FunctionKind kind_by_name(std::string_view name, FunctionKind otherwise) {
  if (name == "[gc]") return FunctionKind::collector;
  const bool bracketed = name.starts_with('[') && name.ends_with(']');
  return bracketed ? FunctionKind::placeholder : otherwise;
}

Profile decode_pprof(std::string_view message, Producer producer) {
  try {
    return Decoder(producer).decode(message);
  } catch (const protozero::exception&) {
    throw Error(not_a_profile);
  }
}

struct PprofFlushDecoder::State {
  Decoder decoder{Producer::vmprof};
};

PprofFlushDecoder::PprofFlushDecoder() : state_(std::make_unique<State>()) {}
PprofFlushDecoder::~PprofFlushDecoder() = default;

void PprofFlushDecoder::add(std::string_view flushes) {
  try {
    state_->decoder.decode_more(flushes);
  } catch (const protozero::exception&) {
    throw Error(not_a_profile);
  }
}

const Profile& PprofFlushDecoder::profile() const { return state_->decoder.profile(); }

}  // namespace vmprof
