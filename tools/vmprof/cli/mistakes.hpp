// Mistakes on the command line that CLI11 would accept, or explain badly. Each throws an Error.
#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string_view>

namespace vmprof {

// Before parsing.
void refuse_unknown_command(const CLI::App& app, std::string_view first_word);
void refuse_empty_values(std::span<char* const> words);

// After parsing.
void refuse_leftovers(const CLI::App& command);

}  // namespace vmprof
