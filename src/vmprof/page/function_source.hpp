#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "vmprof/io/text_file.hpp"
#include "vmprof/profile/profile.hpp"

namespace vmprof {

using NumberedLines = std::map<std::int32_t, std::string>;  // by number; tabs are spaces

// Where to look for a function's file. A relative name starts from the folder that the program
// started in, or else from the present one, since the program's files may have been copied.
std::vector<std::string> source_paths(const Profile& profile, std::string_view file);

// The source of each function, by FunctionId. A profile holds only sampled lines, without their
// indentation. The lines around them come from the file, if it is still there, agrees with every
// line that the profile holds, and nothing was redacted.
std::vector<NumberedLines> function_sources(const Profile& profile);

// The same for one function, from a file of the caller's choice; empty if the two disagree. A
// sampled line whose text is unknown is empty, and agrees with any, unless the profile says that it
// left some out on purpose.
NumberedLines complete_source(const Profile& profile, NumberedLines sampled, const TextFile& file,
                              std::int32_t first_line);

}  // namespace vmprof
