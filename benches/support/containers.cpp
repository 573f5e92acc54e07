// Everyday use of the standard library, for the sake of the templates that it brings in.
#include <algorithm>
#include <deque>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

std::string most_common_words(const std::string &text, size_t count) {
  std::unordered_map<std::string, int> seen;
  const std::regex word("[a-z]+", std::regex::icase);
  for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) seen[match->str()]++;

  std::map<int, std::vector<std::string>, std::greater<>> by_count;
  for (const auto &[spelling, times] : seen) by_count[times].push_back(spelling);
  std::deque<std::string> best;
  for (auto &[times, words] : by_count) {
    std::stable_sort(words.begin(), words.end());
    best.insert(best.end(), words.begin(), words.end());
  }
  std::ostringstream out;
  for (size_t i = 0; i < std::min(count, best.size()); i++) out << best[i] << '\n';
  return out.str();
}
