// Packs text, and fails unless it comes back the same.
#include <string.h>

#include "text.h"

int BZ2_bzBuffToBuffCompress(char *, unsigned *, char *, unsigned, int, int, int);
int BZ2_bzBuffToBuffDecompress(char *, unsigned *, char *, unsigned, int, int);

int main(void) {
  unsigned packed_size = sizeof packed, size = SIZE;
  write_text();
  return BZ2_bzBuffToBuffCompress(packed, &packed_size, text, SIZE, 9, 0, 0) ||
         BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, packed_size, 0, 0) || memcmp(text, unpacked, SIZE);
}
