#pragma once

// What the words before a question stand for: files, folders, standard input and URLs.

#include <span>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace stillframe::cli {

/// Fails with "URL: is not `wanted`" if the word is a URL.
void refuse_url(const std::string& word, std::string_view wanted);

/// The part for a file, "-" or a URL. A URL is downloaded here, to a temporary file.
Media part_named(const std::string& word, Console& console);

/// The same, but opened here, so that it is read and hashed once however often it is asked about.
Media open_named(const std::string& word, const MediaOptions& options, Console& console);

/// Replaces each folder with the videos and images beneath it, in the order of their names. These
/// are told by their extensions, and hidden ones are left out.
std::vector<std::string> with_folders_listed(std::span<const std::string> words, Console& console);

/// The conversation that `parts` and a question begin, with the settings' system prompt and
/// options.
Request request_of(const Settings& settings, std::vector<MessagePart> parts, std::string question);

}  // namespace stillframe::cli
