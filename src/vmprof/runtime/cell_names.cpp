#include "vmprof/runtime/cell_names.hpp"

#include <utility>

#include "vmprof/profile/memory_names.hpp"
#include "vmprof/runtime/out_struct.hpp"

namespace vmprof {
namespace {

const char* or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

CellNames::CellNames(const vmprof_vm& vm, Profile& profile, SourceLines& sources, NameRules rules)
    : vm_(vm), profile_(profile), sources_(sources), rules_(std::move(rules)) {}

CellNames::KnownFunction CellNames::intern(const vmprof_function_info& info, FunctionKind kind) {
  const char* file = or_empty(info.file);
  const std::string stand_in = kind == FunctionKind::script && info.first_line > 0
                                   ? "<anonymous:" + std::to_string(info.first_line) + ">"
                                   : "[unknown]";
  const char* name = *or_empty(info.name) == '\0' ? stand_in.c_str() : info.name;

  KnownFunction function;
  function.is_redacted = rules_.redacts(file) || rules_.redacts(name);
  if (function.is_redacted) {
    function.id = profile_.location(profile_.placeholder(redacted_name)).function;
  } else {
    const char* folded_name = rules_.folded(name);
    const char* folded_file = rules_.folded(file);
    const bool is_folded = folded_name != name || folded_file != file;
    if (kind != FunctionKind::builtin)
      function.source = sources_.name_of(info.path != nullptr ? info.path : file);
    if (function.source.file.empty() && kind == FunctionKind::script && *file != '\0')
      sources_.note_doubt();
    function.id = profile_.intern(Function{.name = profile_.intern(folded_name),
                                           .file = profile_.intern(folded_file),
                                           .first_line = info.first_line,
                                           .variant = is_folded ? 0 : info.variant,
                                           .kind = kind});
  }
  function.code = info.code;
  function.waits_as = info.waits_as;
  return function;
}

CellNames::KnownFunction& CellNames::function_of(const vmprof_frame& frame,
                                                 const vmprof_frame* caller) {
  if (std::exchange(is_stale_, false)) {
    functions_.clear();
    builtins_.clear();
  }
  const auto describe = [&] {
    OutStruct<vmprof_function_info> info;
    if (frame.kind == VMPROF_FRAME_BUILTIN) {
      info.known.code = reinterpret_cast<std::uintptr_t>(frame.cell);
    }
    vm_.describe_function(vm_.context, &frame, caller, &info.known);
    return intern(info.known, is_builtin(frame) ? FunctionKind::builtin : FunctionKind::script);
  };
  const auto find_in = [&](auto& known, auto key) -> KnownFunction& {
    const auto found = known.find(key);
    return found != known.end() ? found->second : known.emplace(key, describe()).first->second;
  };
  return is_builtin(frame) ? find_in(builtins_[frame.cell], frame.offset)
                           : find_in(functions_, frame.cell);
}

LocationId CellNames::locate_native_code(const std::string& name, const std::string& file,
                                         std::int32_t first_line, std::int32_t line) {
  const KnownFunction function =
      intern({name.c_str(), file.c_str(), first_line, 0, {}, 0, nullptr}, FunctionKind::native);
  if (function.is_redacted) return profile_.placeholder(redacted_name);
  const LocationId location = profile_.intern(Location{.function = function.id, .line = line});
  sources_.want(location, function.source, line);
  return location;
}

LocationId CellNames::describe_location(const KnownFunction& function, const vmprof_frame& frame) {
  if (function.is_redacted || frame.kind != VMPROF_FRAME_SCRIPT ||
      frame.offset == VMPROF_NO_OFFSET) {
    return profile_.intern(Location{.function = function.id});
  }
  OutStruct<vmprof_instruction_info> out;
  vmprof_instruction_info& info = out.known;
  info.offset = frame.offset;
  if (vm_.describe_instruction != nullptr) {
    vm_.describe_instruction(vm_.context, frame.cell, frame.offset, &info);
  }
  const std::uint64_t address = info.offset == VMPROF_NO_OFFSET ? 0 : info.offset + 1;
  const LocationId location =
      profile_.intern(Location{.function = function.id,
                               .line = info.line,
                               .address = address,
                               .opcode = profile_.intern(or_empty(info.opcode))});
  if (info.source_line != nullptr) {
    profile_.set_source_line(location, info.source_line);
  } else {
    sources_.want(location, function.source, info.line);
  }
  return location;
}

LocationId CellNames::locate(const vmprof_frame& frame, const vmprof_frame* caller) {
  switch (frame.kind) {
    case VMPROF_FRAME_SCRIPT:
    case VMPROF_FRAME_NATIVE:
    case VMPROF_FRAME_BUILTIN: {
      KnownFunction& function = function_of(frame, caller);
      const auto known = function.locations.find(frame.offset);
      if (known != function.locations.end()) return known->second;
      return function.locations[frame.offset] = describe_location(function, frame);
    }
    case VMPROF_FRAME_GC:
      return profile_.intern(
          Location{.function = profile_.intern(Function{.name = profile_.intern("[gc]"),
                                                        .kind = FunctionKind::collector})});
    case VMPROF_FRAME_HOOK:
      return profile_.placeholder("[hook]");
    case VMPROF_FRAME_OMITTED:
      if (frame.offset >= VMPROF_UNCOUNTED)
        return profile_.placeholder("[very many frames omitted]");
      return profile_.placeholder("[" + std::to_string(frame.offset) + " frames omitted]");
    default:
      return profile_.placeholder("[unknown]");
  }
}

const CellNames::RecentFrame& CellNames::recall(const vmprof_frame& frame,
                                                const vmprof_frame* caller) {
  const std::uint64_t key = reinterpret_cast<std::uintptr_t>(frame.cell) + frame.offset;
  RecentFrame& recent = recent_[(key * 0x9E3779B97F4A7C15U >> 32) % recent_frames];
  if (recent.cell == frame.cell && recent.offset == frame.offset && recent.kind == frame.kind &&
      recent.era == era_) {
    return recent;
  }
  RecentFrame found{frame.cell, frame.offset, frame.kind, era_, locate(frame, caller)};
  if (is_function(frame)) {
    const KnownFunction& function = function_of(frame, caller);
    found.waits_as = function.waits_as;
    if (is_builtin(frame)) found.builtin_code = function.code;
  }
  return recent = found;
}

void CellNames::locate(std::span<const vmprof_frame> frames, LocatedStack& stack) {
  stack.locations.clear();
  stack.builtin_code.clear();
  stack.is_host = frames.empty();
  stack.waits_as = VMPROF_STATE_RUNNING;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const RecentFrame& frame = recall(frames[i], i + 1 < frames.size() ? &frames[i + 1] : nullptr);
    if (i == 0) stack.waits_as = frame.waits_as;
    const bool repeats_redaction = !rules_.redact.empty() && i > 0 &&
                                   stack.locations.back() == frame.location &&
                                   frame.location == profile_.placeholder(redacted_name);
    if (repeats_redaction) continue;
    stack.locations.push_back(frame.location);
    stack.builtin_code.push_back(frame.builtin_code);
  }
  if (frames.empty() || frames.back().kind == VMPROF_FRAME_GC) {
    stack.locations.push_back(profile_.placeholder(host_placeholder));
    stack.builtin_code.push_back(0);
  }
}

Label CellNames::task_label(vmprof_cell task) {
  if (vm_.describe_task != nullptr) {
    return label(vmprof::task_label, or_empty(vm_.describe_task(vm_.context, task)));
  }
  const KnownFunction& entry =
      function_of({task, VMPROF_NO_OFFSET, VMPROF_FRAME_SCRIPT, 0}, nullptr);
  return profile_.label(vmprof::task_label, profile_.text(profile_.function(entry.id).name));
}

Label CellNames::class_label(vmprof_cell class_cell, const std::string& name) {
  const bool asks_vm = class_cell != nullptr && vm_.describe_class != nullptr;
  return label(vmprof::class_label,
               asks_vm ? or_empty(vm_.describe_class(vm_.context, class_cell)) : name);
}

Label CellNames::label(std::string_view key, const std::string& value) {
  return profile_.label(
      key, rules_.redacts(value.c_str()) ? redacted_name : rules_.folded(value.c_str()));
}

}  // namespace vmprof
