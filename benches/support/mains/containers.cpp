// Counts words, and fails unless the most common one comes first.
#include "../containers.cpp"

int main() {
  std::string text;
  for (unsigned long i = 0, state = 1; i < 400000; i++) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    text += i % 10 ? std::string{char('a' + (state >> 60)), char('a' + (state >> 56 & 15)), char('a' + (state >> 52 & 15)), ' '} : "loop ";
  }
  return most_common_words(text, 100).rfind("loop\n", 0) != 0;
}
