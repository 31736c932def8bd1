#include "report/report_command.hpp"

#include <unistd.h>

#include <utility>

#include "input/profile_files.hpp"
#include "report/annotated_source.hpp"
#include "selection/extract.hpp"
#include "selection/sample_types.hpp"
#include "terminal.hpp"
#include "vmprof/formats/output_file.hpp"
#include "vmprof/io/file_io.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

Profile read_selected(const ReportRequest& request) {
  std::optional<ProfileSum> merged;
  read_each(expand_folders(request.inputs), folded_unit(request.folded_unit),
            [&](const std::string& path, Profile profile) {
              merge_into(merged, path, std::move(profile));
            });
  Profile profile = std::move(merged).value().take();
  request.mark_own_code(profile);
  if (!request.sample_type.empty()) {
    profile = copy_part(profile,
                        {.types = types_along_with(choose_measure(profile, request.sample_type))});
  }
  if (request.selection == Selection()) return profile;
  Profile selected = select(profile, request.selection);
  if (selected.samples().site_count() == 0) throw Error(explain_empty(profile, request.selection));
  return selected;
}

}  // namespace

void report_command(const ReportRequest& request) {
  if (request.inputs.empty()) throw Error("report needs a profile, as in: vmprof report app.pb.gz");
  check(request.selection);
  ReportOptions layout = request.layout;
  if (request.output.empty()) {
    layout.colour = wants_colour(STDOUT_FILENO);
  } else {
    if (format_of(request.output) != OutputFormat::text && request.listed) {
      throw Error("--list writes text, so its output must end in .txt");
    }
    check_writable(request.output);
  }
  Profile profile = read_selected(request);
  const std::string left_out =
      left_out_of(request.output.empty() ? OutputFormat::text : format_of(request.output), profile);
  if (!left_out.empty()) {
    profile.run().notes.insert(left_out);
    // A report on the terminal shows the note itself.
    if (!request.output.empty()) {
      write_all(STDERR_FILENO, "vmprof: " + left_out + "\n");
    }
  }
  if (request.listed) {
    const std::string text =
        render_annotated_source(profile, *request.listed, request.source_folders, layout);
    request.output.empty() ? print(text) : save_bytes(text, request.output);
  } else if (!request.output.empty()) {
    save(profile, request.output, layout);
  } else if (!request.is_quiet) {
    print(render_report(profile, layout));
  }
}

}  // namespace vmprof
