#include <algorithm>
#include <optional>

#include "input/damage.hpp"
#include "input/pprof/pprof_fields.hpp"
#include "input/pprof/pprof_tables.hpp"
#include "vmprof/formats/pprof/pprof_schema.hpp"
#include "vmprof/formats/pprof/pprof_times.hpp"
#include "vmprof/profile/arithmetic.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof::pprof {
namespace {

using protozero::pbf_reader;
using Numbers = std::vector<std::int64_t>;

// Twice what merging keeps, and few enough to hold.
constexpr std::size_t max_rows = 2 * Limits::for_files().spans;

void require(bool holds) {
  if (!holds) throw_damaged("its timeline, frames or probes are malformed");
}

Numbers read_list(pbf_reader& field) {
  Numbers numbers;
  read_numbers(field, [&](std::uint64_t coded) {
    require(numbers.size() < max_rows);
    numbers.push_back(protozero::decode_zigzag64(coded));
  });
  return numbers;
}

// For amounts and ids, of which there must be a multiple of `group`.
Numbers read_amounts(pbf_reader& field, std::size_t group) {
  Numbers numbers = read_list(field);
  require(!numbers.empty() && numbers.size() % group == 0);
  require(std::ranges::min(numbers) >= 0 && std::ranges::max(numbers) <= latest_time_ns);
  return numbers;
}

template <typename Element>
Element element(std::span<const Element> elements, std::int64_t index) {
  require(index >= 0 && index < std::ssize(elements));
  return elements[static_cast<std::size_t>(index)];
}

// `make(start, cells)` turns a row of numbers into a Row.
template <typename Row, typename Make>
void read_table(std::string_view message, std::size_t width, std::vector<Row>& rows, Make make) {
  Numbers row_steps;
  Numbers start_steps;
  std::vector<Numbers> columns;
  for_each_field<TableField>(message, [&](TableField tag, pbf_reader& field) {
    if (tag == TableField::replaces_all && read_number(field) != 0) rows.clear();
    if (tag == TableField::row_steps) row_steps = read_list(field);
    if (tag == TableField::start_steps) start_steps = read_list(field);
    if (tag == TableField::column && columns.size() < width) columns.push_back(read_list(field));
  });
  if (row_steps.empty()) return;
  require(columns.size() == width && start_steps.size() == row_steps.size());
  for (const Numbers& column : columns) require(column.size() == row_steps.size());

  std::int64_t row = 0;
  std::int64_t start_ns = 0;
  Numbers cells(width);
  for (std::size_t i = 0; i < row_steps.size(); ++i) {
    add_saturating(row, row_steps[i]);
    add_saturating(start_ns, start_steps[i]);
    for (std::size_t column = 0; column < width; ++column) cells[column] = columns[column][i];
    require(row >= 0 && row <= std::ssize(rows) && rows.size() < max_rows);
    if (row == std::ssize(rows)) rows.emplace_back();
    rows[static_cast<std::size_t>(row)] = make(start_ns, cells);
  }
}

class TimesDecoder {
 public:
  TimesDecoder(FileTables& tables, std::span<const SiteId> samples, Profile& profile)
      : tables_(tables), samples_(samples), profile_(profile) {}

  void decode(std::string_view message) {
    for_each_field<ProfileField>(message, [&](ProfileField tag, pbf_reader& field) {
      if (tag == ProfileField::track) read_track(read_amounts(field, 3));
      if (tag == ProfileField::spans) read_spans(read_bytes(field));
      if (tag == ProfileField::markers) read_markers(read_bytes(field));
      if (tag == ProfileField::frames) read_series(SeriesKind::frames, read_bytes(field));
      if (tag == ProfileField::zone) read_series(SeriesKind::zone, read_bytes(field));
      if (tag == ProfileField::probe) read_probe(read_bytes(field));
    });
    for (const std::optional<Span>& span : spans_) {
      if (span) profile_.add(*span);
    }
    for (const Marker& marker : markers_) profile_.add(marker);
  }

 private:
  static std::uint64_t id(std::int64_t number) { return static_cast<std::uint64_t>(number); }
  [[nodiscard]] TrackId track(std::int64_t index) const { return element<TrackId>(tracks_, index); }

  void read_track(const Numbers& numbers) {
    tracks_.push_back(
        profile_.intern(Track{tables_.string(id(numbers[0])), static_cast<std::int32_t>(numbers[1]),
                              static_cast<std::int32_t>(numbers[2])}));
  }

  void read_spans(std::string_view message) {
    read_table(message, span_columns, spans_,
               [&](std::int64_t start_ns, const Numbers& cells) -> std::optional<Span> {
                 if (cells[2] <= 0) return std::nullopt;  // its site has no values
                 return Span{.track = track(cells[0]),
                             .site = element(samples_, cells[2] - 1),
                             .start_ns = start_ns,
                             .duration_ns = cells[1],
                             .cpu_ns = subtract_saturating(cells[1], cells[3]),
                             .samples = cells[4]};
               });
  }

  void read_markers(std::string_view message) {
    read_table(message, marker_columns, markers_, [&](std::int64_t start_ns, const Numbers& cells) {
      return Marker{track(cells[0]), tables_.string(id(cells[2])), tables_.string(id(cells[3])),
                    start_ns, cells[1]};
    });
  }

  [[nodiscard]] MarkedFrame read_slow_frame(std::string_view message) const {
    MarkedFrame frame;
    for_each_field<SlowFrameField>(message, [&](SlowFrameField tag, pbf_reader& field) {
      if (tag == SlowFrameField::summary) {
        const Numbers numbers = read_amounts(field, 4);
        frame = {numbers[0], numbers[1], numbers[2], numbers[3]};
      } else if (tag == SlowFrameField::labels) {
        frame.labels = tables_.string(read_number(field));
      } else if (tag == SlowFrameField::activity) {
        const Numbers numbers = read_amounts(field, 1);
        require(numbers.size() > 1 && frame.activities.size() < FrameSeries::activities_kept);
        Activity& activity = frame.activities.emplace_back(Activity{{}, numbers[0]});
        for (const std::int64_t location : std::span(numbers).subspan(1)) {
          activity.stack.push_back(tables_.frames(id(location)).front());
        }
      }
    });
    return frame;
  }

  static void read_totals(FrameSeries& series, const Numbers& numbers) {
    series.durations.longest_ns = numbers[0];
    series.usual.count = numbers[1];
    series.usual.duration_ns = numbers[2];
    series.usual.sampled_ns = numbers[3];
  }

  template <typename Store>
  static void read_pairs(pbf_reader& field, Store store) {
    const Numbers numbers = read_amounts(field, 2);
    for (std::size_t i = 0; i < numbers.size(); i += 2) store(numbers[i], numbers[i + 1]);
  }

  // Each number replaces that of an earlier flush, and any slow frames replace all earlier ones.
  void read_series(SeriesKind kind, std::string_view message) {
    StringId thread{};
    for_each_field<FramesField>(message, [&](FramesField tag, pbf_reader& field) {
      if (tag == FramesField::thread) thread = tables_.string(read_number(field));
    });
    FrameSeries& series = profile_.series_of(kind, thread);
    bool has_slow_frames = false;
    for_each_field<FramesField>(message, [&](FramesField tag, pbf_reader& field) {
      if (tag == FramesField::summary) {
        read_totals(series, read_amounts(field, 4));
      } else if (tag == FramesField::buckets) {
        read_pairs(field, [&](std::int64_t least_ns, std::int64_t count) {
          series.durations.counts[least_ns] = count;
        });
      } else if (tag == FramesField::usual_functions) {
        read_pairs(field, [&](std::int64_t function, std::int64_t time_ns) {
          series.usual.function_ns[tables_.function(id(function))] = time_ns;
        });
      } else if (tag == FramesField::slow_frame) {
        if (!std::exchange(has_slow_frames, true)) series.slowest.clear();
        series.rank(read_slow_frame(read_bytes(field)));
      }
    });
  }

  // Each number replaces that of an earlier flush.
  void read_probe(std::string_view message) {
    StringId name{};
    for_each_field<ProbeField>(message, [&](ProbeField tag, pbf_reader& field) {
      if (tag == ProbeField::name) name = tables_.string(read_number(field));
    });
    ProbeTimes& times = profile_.times_of_probe(name);
    for_each_field<ProbeField>(message, [&](ProbeField tag, pbf_reader& field) {
      if (tag == ProbeField::summary) {
        const Numbers numbers = read_amounts(field, 2);
        times.total_ns = numbers[0];
        times.durations.longest_ns = numbers[1];
      } else if (tag == ProbeField::buckets) {
        read_pairs(field, [&](std::int64_t least_ns, std::int64_t count) {
          times.durations.counts[least_ns] = count;
        });
      }
    });
  }

  FileTables& tables_;
  std::span<const SiteId> samples_;
  Profile& profile_;
  std::vector<TrackId> tracks_;
  std::vector<std::optional<Span>> spans_;
  std::vector<Marker> markers_;
};

}  // namespace

void decode_times(std::string_view message, FileTables& tables, std::span<const SiteId> samples,
                  Profile& profile) {
  TimesDecoder(tables, samples, profile).decode(message);
}

}  // namespace vmprof::pprof
