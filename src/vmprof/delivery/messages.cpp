#include "vmprof/delivery/messages.hpp"

#include <tuple>

#include "vmprof/profile/error.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof {
namespace {

constexpr std::int64_t message_patience_ns = ns_per_second / 2;

}  // namespace

std::string render_snapshot(const std::shared_ptr<const Profile>& snapshot,
                            const ReportOptions& layout) {
  const auto report = std::make_shared<std::string>();
  Worker renderer("vmprof-write", Table::own);
  const Job job = renderer.post([=] { *report = render_report(*snapshot, layout); });
  if (!job.wait()) throw Error("the report took too long");
  job.rethrow();
  return std::move(*report);
}

void Messages::warn(const std::string& text) {
  store_.note(text);
  {
    const std::scoped_lock lock(mutex_);
    if (!said_.insert(text).second) return;
  }
  say(text);
}

void Messages::say(const std::string& text) {
  try {
    const Job job =
        host_.post([line = printable(text), to = standard_error_](const vmprof_host& host) {
          if (host.message != nullptr) {
            host.message(host.context, line.c_str(), line.size());
          } else {
            to.print("vmprof: " + line + "\n");
          }
        });
    if (!is_own_thread()) std::ignore = job.wait(message_patience_ns);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to say so
  }
}

bool Messages::print(std::function<std::string(bool takes_colour)> render) {
  const Job job =
      host_.post([render = std::move(render), to = standard_error_](const vmprof_host& host) {
        const std::string report = render(host.report == nullptr && to.takes_colour());
        if (host.report != nullptr) {
          host.report(host.context, report.c_str(), report.size());
        } else {
          to.print(report);
        }
      });
  if (!job.wait()) return false;
  job.rethrow();
  return true;
}

bool Messages::print_report(const std::shared_ptr<const Profile>& snapshot,
                            const Options& options) {
  return print([snapshot, layout = report_options(options)](bool takes_colour) mutable {
    layout.colour = takes_colour;
    return render_report(*snapshot, layout);
  });
}

bool Messages::print_report(std::string report) {
  return print([report = std::move(report)](bool /*takes_colour*/) { return report; });
}

void Messages::describe_printing(Farewell& farewell) {
  const auto printing = std::make_shared<Farewell>();
  const Job job = host_.post([printing, to = standard_error_](const vmprof_host& host) {
    printing->can_print = host.report != nullptr || to.is_usable();
    printing->takes_colour = host.report == nullptr && to.takes_colour();
  });
  if (!job.wait()) return;
  farewell.can_print = printing->can_print;
  farewell.takes_colour = printing->takes_colour;
}

void Messages::wait_until_said() {
  if (!host_.messenger().is_idle()) std::ignore = host_.messenger().post([] {}).wait();
}

}  // namespace vmprof
