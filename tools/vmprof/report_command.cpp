#include "report_command.hpp"

#include <unistd.h>

#include <span>

#include "vmprof/output/output_file.hpp"
#include "vmprof/output/pprof_reader.hpp"
#include "vmprof/output/report.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/profile.hpp"

namespace vmprof {
namespace {

// Ignoring --trace-redact, say, would leave a user believing that it had been applied.
void refuse_recording_flags(const Options& options) {
  Options allowed;
  if (options.enabled) apply_flags(allowed, "--trace");
  allowed.report = options.report;
  if (options != allowed) throw Error("of the --trace flags, report takes only --trace-report");
}

Profile read_merged(std::span<const std::string> paths) {
  Profile merged = read_pprof(paths.front());
  for (const std::string& path : paths.subspan(1)) merged.merge(read_pprof(path));
  return merged;
}

}  // namespace

void report_command(const Options& options, const ReportRequest& request) {
  refuse_recording_flags(options);
  if (request.inputs.empty()) throw Error("report needs a profile, as in: vmprof report app.pb.gz");
  ReportOptions layout{.functions = options.report.functions,
                       .callstacks = options.report.callstacks,
                       .bytecodes = options.report.bytecodes};
  if (!request.output.empty()) {
    format_of(request.output);
    check_writable(request.output);
    save(read_merged(request.inputs), request.output, layout);
    return;
  }
  const Profile profile = read_merged(request.inputs);
  layout.colour = wants_colour(STDOUT_FILENO);
  if (options.report.enabled) write_all(STDOUT_FILENO, render_report(profile, layout));
}

}  // namespace vmprof
