// Packs text with zlib at three levels, and fails unless it comes back the same.
#include <string.h>

int compress2(char *, unsigned long *, const char *, unsigned long, int);
int uncompress(char *, unsigned long *, const char *, unsigned long);

enum { SIZE = 400000 };
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  static const char words[8][8] = {"loop ", "latch ", "header ", "exit\n", "phi ", "0x7f ", "edge, ", "hint. "};
  unsigned long state = 1;
  for (int at = 0; at < SIZE - 8;) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    for (const char *letter = words[state >> 61]; *letter; letter++) text[at++] = *letter;
    if ((state >> 40 & 3) == 0) text[at++] = 'a' + (state >> 20) % 26;
  }
  for (int level = 1; level <= 7; level += 3) {
    unsigned long packed_size = sizeof packed, size = SIZE;
    if (compress2(packed, &packed_size, text, SIZE, level) || uncompress(unpacked, &size, packed, packed_size)) return 1;
    if (memcmp(text, unpacked, SIZE)) return 1;
  }
  return 0;
}
