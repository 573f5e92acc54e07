// Text that packs about as well as prose.
#ifndef SIZE
#define SIZE 4000000
#endif
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

static void write_text(void) {
  static const char words[8][8] = {"loop ", "latch ", "header ", "exit\n", "phi ", "0x7f ", "edge, ", "hint. "};
  unsigned long state = 1;
  for (int at = 0; at < SIZE - 8;) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    for (const char *letter = words[state >> 61]; *letter; letter++) text[at++] = *letter;
    if ((state >> 40 & 3) == 0) text[at++] = 'a' + (state >> 20) % 26;
  }
}
