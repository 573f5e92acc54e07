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
NEST(variances, FOR(j, 0, m) {
  float mean = 0, squares = 0;
  FOR(i, 0, n) mean += a[i * m + j];
  mean /= n + 1;
  FOR(i, 0, n) squares += (a[i * m + j] - mean) * (a[i * m + j] - mean);
  c[j] = squares + mean;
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
NEST(huge_unsigned_limit, unsigned k = minus_ten + 15, limit = k > 0x80000000u ? k : 0x80000000u; for (unsigned i = 0; i < n; i++) {
  float sum = 0;
  FOR(j, 0, m) sum += a[j * n + i];
  if (i < limit) c[i] = sum;
})
// The divisor is zero until the nest has overwritten it.
NEST(overwritten_divisor, int *read = names[0]; int *written = names[1]; *read = 0; FOR(i, 0, n) {
  float sum = *read;
  written[0] = 2;
  int count = m / *read;
  FOR(j, 0, count) sum += a[j * n + i];
  c[i] = sum;
})
// A lane after the exit must not divide.
int divisors[150], stops[150];
NEST(test_after_exit, FOR(i, 0, 150) divisors[i] = i <= 20, stops[i] = i == 20; FOR(i, 0, n) {
  if (100 / divisors[i] > 3) c[i + 200] = 1;
  if (stops[i]) break;
  float sum = 0;
  FOR(j, 0, m) sum += a[j * n + i];
  c[i] = sum;
})
NEST(loop_under_running_sum, int count = 0; FOR(i, 0, n) {
  FOR(j, 0, m) count += j & 1;
  FOR(j, 0, m) c[j * n + i] += a[j * n + i];
  if (count & 64) FOR(k, 0, m) b[i * m + k] += k;
})
NEST(two_masked_loads, int *read = names[0]; int *written = names[1]; *read = 0; FOR(i, 0, n) {
  int before = *read & 7;
  written[0] = i & 1;
  int after = *read & 7;
  float sum = 0;
  FOR(j, 0, m) sum += a[j * n + i];
  c[i + 1 + after - before] = sum;
})
// It returns in the second iteration, before it divides by zero.
NEST(division_after_return, int *stop = names[0]; int *written = names[1]; int zero = minus_ten + 10; *stop = 0; if (m > 1) FOR(i, 0, n) {
  FOR(j, 0, m) {
    if (*stop) return;
    FOR(k, 0, m) c[k * n + i] += a[k * n + j];
    written[0] = 1;
  }
  c[i + n / zero] = 1;
})

enum { CELLS = 150 * 150 };
static float cells[2][3 * CELLS];
#define PAIR(name) {name, name##_twin}
static void (*volatile const nests[][2]) PARAMETERS = {PAIR(product), PAIR(triangle), PAIR(columns), PAIR(transpose), PAIR(factor),
    PAIR(variances), PAIR(negative_offset), PAIR(skipped_store), PAIR(two_loads_of_one_cell), PAIR(huge_unsigned_limit), PAIR(overwritten_divisor),
    PAIR(test_after_exit), PAIR(loop_under_running_sum), PAIR(two_masked_loads), PAIR(division_after_return)};

__attribute__((optnone)) int main(void) {
  static const int sizes[][2] = {{0, 5}, {3, 3}, {15, 70}, {16, 16}, {33, 31}, {64, 64}, {65, 129}, {131, 37}, {17, 1300}};
  FOR(nest, 0, sizeof nests / sizeof *nests) FOR(size, 0, sizeof sizes / sizeof *sizes) FOR(overlaps, 0, 2) {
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
