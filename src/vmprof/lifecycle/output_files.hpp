// The files that --trace-out names: pprof ones grow as the run goes on, the others come at its end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vmprof/lifecycle/messages.hpp"
#include "vmprof/output/pprof_stream.hpp"

namespace vmprof {

class OutputFiles {
 public:
  // Throws if a file cannot be written. Later failures are one warning a file.
  OutputFiles(const Options& options, Recorder& recorder, Messages& messages);

  [[nodiscard]] bool has_streams() const { return !streams_.empty(); }
  void flush();
  // False if any file is incomplete.
  bool finish();

 private:
  struct Stream {
    std::string path;
    std::optional<GzipAppender> file;  // created by the first flush
    bool has_warned = false;
    bool is_complete = true;
  };

  void append(Stream& stream, const std::string& bytes);

  Recorder& recorder_;
  Messages& messages_;
  ReportOptions report_;
  PprofEncoder encoder_;
  bool has_corrections_;  // a live heap is kept current by adding negative samples
  bool has_flushed_ = false;
  std::vector<Stream> streams_;
  std::vector<std::string> final_paths_;
};

}  // namespace vmprof
