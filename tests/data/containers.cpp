// The containers of C++, as far as they lean on the compiled library.
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

int main() {
  std::set<int> numbers;
  std::map<std::string, int> ordered;
  std::unordered_map<std::string, int> hashed;
  unsigned state = 1;
  for (int round = 0; round < 600; round++) {
    state = state * 1103515245 + 12345;
    int number = state >> 16 & 63;
    if (!numbers.insert(number).second) numbers.erase(number);
    std::string key(number % 20, 'a' + number % 3);
    key += std::to_string(number);
    ordered[key]++, hashed[key] += number;
  }
  for (int number : numbers) std::cout << number << " ";
  std::string all;
  for (auto entry = ordered.rbegin(); entry != ordered.rend(); ++entry) {
    all.append(entry->first).push_back('0' + entry->second % 10);
    all.replace(0, 1, std::to_string(hashed.at(entry->first)));
  }
  std::string copy;
  copy = all.erase(3, 40).insert(1, 3, '-');
  while (!numbers.empty()) numbers.erase(numbers.begin());
  std::cout << copy << " " << hashed.size() << " " << 2.0 / 3 << "\n";
  return numbers.begin() != numbers.end() || copy.compare("z") >= 0;
}
