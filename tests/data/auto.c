// Nests without pragmas, each beside a twin that is not optimized. It exits with the number of the first that differs. It needs no
// C library, so that it can run for any target.
#define FOR(i, first, end) for (int i = (first); i < (end); i++)
#define PARAMETERS (int n, int m, float *a, float *b, float *c)
// Under `optnone` clang ignores `-ffp-contract=off`.
#ifdef UNFUSED
#define CONTRACTION _Pragma("clang fp contract(off)")
#else
#define CONTRACTION
#endif
#define NEST(name, ...) \
  __attribute__((noinline)) void name PARAMETERS { CONTRACTION __VA_ARGS__ } \
  __attribute__((noinline, optnone)) void name##_twin PARAMETERS { CONTRACTION __VA_ARGS__ }

NEST(product, FOR(i, 0, n) FOR(j, 0, m) {
  float sum = 0;
  FOR(k, 0, n) sum += a[i * n + k] * b[k * m + j];
  c[i * m + j] = sum;
})
NEST(triangle, FOR(i, 0, n) FOR(j, i, n) FOR(k, 0, m) c[i * n + j] += a[i * m + k] * a[j * m + k];)
NEST(columns, FOR(j, 0, m) {
  float state = b[j];
  for (int i = n - 1; i >= 0; i--) c[i * m + j] = state = state * 0.5f + (a[i * m + j] > 0 ? a[i * m + j] : 1);
})
NEST(transpose, FOR(i, 0, n) FOR(j, 0, m) c[j * n + i] = a[i * m + j];)
NEST(factor, FOR(i, 0, n) FOR(j, 0, i) {
  FOR(k, 0, j) c[i * n + j] -= c[i * n + k] * c[j * n + k];
  c[i * n + j] /= 100 + a[j];
})

// These need not be transformed. Each tempts the guard or the tree to take too much for granted.
volatile int minus_ten = -10;
NEST(negative_offset, int k = minus_ten; FOR(i, 0, n) {
  float sum = 0;
  FOR(j, 0, m) sum += a[j * n + i];
  if (i + k >= 0) c[i] = sum;
})
NEST(skipped_store, FOR(i, 0, n) {
  float sum = 1;
  if (b[i] > 0) {
    FOR(j, 0, m) sum += a[j * n + i];
    if (sum > 1.5f) continue;
  }
  c[i] = sum;
})
static int cell;
int *volatile names[2] = {&cell, &cell};
NEST(two_loads_of_one_cell, int *read = names[0]; int *written = names[1]; *read = 0; FOR(i, 0, n) {
  int before = *read;
  written[0] = i & 1;
  int after = *read;
  float sum = 0;
  FOR(j, 0, m) sum += a[j * n + i];
  c[i + 1 + after - before] = sum;
})

enum { CELLS = 150 * 150 };
static float cells[2][3 * CELLS];
#define PAIR(name) {name, name##_twin}
static void (*volatile const nests[][2]) PARAMETERS = {PAIR(product), PAIR(triangle), PAIR(columns), PAIR(transpose), PAIR(factor),
    PAIR(negative_offset), PAIR(skipped_store), PAIR(two_loads_of_one_cell)};

__attribute__((optnone)) int main(void) {
  static const int sizes[][2] = {{0, 5}, {3, 3}, {15, 70}, {16, 16}, {33, 31}, {64, 64}, {65, 129}, {131, 37}};
  FOR(nest, 0, 8) FOR(size, 0, 8) FOR(overlaps, 0, 2) {
    FOR(side, 0, 2) {
      FOR(at, 0, 3 * CELLS) cells[side][at] = (at * 7919 % 997 - 500) / (overlaps ? 1e5f : 997.0f);
      nests[nest][side](sizes[size][0], sizes[size][1], cells[side], cells[side] + CELLS, cells[side] + (overlaps ? 3 : 2 * CELLS));
    }
    FOR(at, 0, 3 * CELLS) if (cells[0][at] != cells[1][at]) return nest + 1;
  }
  return 0;
}

#ifdef __aarch64__
__attribute__((optnone)) void *memset(void *to, int byte, unsigned long count) {
  while (count) ((char *)to)[--count] = byte;
  return to;
}

__attribute__((optnone)) void *memcpy(void *to, const void *from, unsigned long count) {
  while (count--) ((char *)to)[count] = ((const char *)from)[count];
  return to;
}

__asm__(".globl _start\n_start: bl main\n mov x8, 93\n svc 0");
#endif
