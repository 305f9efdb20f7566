#pragma once

// How the table reads the few values that are more than a number, a switch or a word.

#include <map>

#include "options/settings.h"

namespace stillframe::options {

/// Takes a rate, or a list of them. A rate of -1 is no limit, and becomes infinity.
std::vector<double> read_rates(const Value& value);
/// Takes one rate, or a list of one.
void read_fps(const Value& value, std::optional<double>& fps);
/// Takes fractions, and huge numbers that mean "no limit", because scripts compute sizes.
int read_pixels(const Value& value);
Colour read_colour(const Value& value);
/// Selects the named pruning method for each kind of media that it serves.
void read_pruner_strategy(const Value& value, MediaOptions& media);

/// These three have limits, because they cost time at every token on the thread that all requests
/// share.
std::vector<std::string> read_stop_strings(const Value& value);
std::vector<int> read_stop_tokens(const Value& value);
std::map<int, float> read_logit_bias(const Value& value);

/// Takes the Jinja source itself, or the name of a file that holds it.
std::string read_chat_template(const Value& value);
/// Likewise for a JSON schema.
std::string read_schema(const Value& value);
void read_media_limits(const Value& value, Workload& workload);
/// An empty name is no folder.
std::optional<std::filesystem::path> read_folder(const Value& value);

}  // namespace stillframe::options
