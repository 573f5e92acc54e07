// Packs text at three levels, and fails unless it comes back the same.
#include <string.h>

#include "text.h"

int compress2(char *, unsigned long *, const char *, unsigned long, int);
int uncompress(char *, unsigned long *, const char *, unsigned long);

int main(void) {
  write_text();
  for (int level = 1; level <= 7; level += 3) {
    unsigned long packed_size = sizeof packed, size = SIZE;
    if (compress2(packed, &packed_size, text, SIZE, level) || uncompress(unpacked, &size, packed, packed_size)) return 1;
    if (memcmp(text, unpacked, SIZE)) return 1;
  }
  return 0;
}
