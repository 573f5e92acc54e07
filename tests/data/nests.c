/* Nests that must be jammed, and some that must not. Each runs on sizes around its count, and on overlapping arrays. */
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NEST(name) __attribute__((noinline)) double name(int n, int m, double *a, double *b, double *c)
#define JAM _Pragma("unroll_and_jam(4)")

NEST(jam_row_sums) {
  JAM for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < m; j++) s += a[i * m + j] * b[j];
    c[i] = s;
  }
  return 0;
}

NEST(jam_sum_of_sums) {
  double total = 0;
  JAM for (int i = n; i > 0; i--) {
    double s = 1;
    for (int j = 0; j < m; j++)
      if (a[i + j] > 0.5) s = s * 0.75 + b[j];
    total = total * 0.5 + s;
  }
  return total;
}

NEST(jam_early_exit) {
  int i;
  JAM for (i = 0; i < n; i++) {
    if (b[i] > 0.9) break;
    for (int j = 0; j < m; j++) c[j] += a[i * m + j];
  }
  return i;
}

NEST(jam_three_deep) {
  JAM for (int i = 0; i < n; i++)
    for (int k = 0; k < 3 + m % 2; k++)
      for (int j = 0; j < m; j++) c[i * m + j] += a[i + k] * b[k * m + j];
  return 0;
}

NEST(jam_from_the_row_above) {
  JAM for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++) a[i * m + j] += a[(i - 1) * m + j - 1];
  return 0;
}

NEST(jam_by_columns) {
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < 9; j++) a[j * m + i] = a[j * m + i] * 0.5 + i;
  return 0;
}

NEST(keep_from_above_right) {
  JAM for (int i = 1; i < n; i++)
    for (int j = 0; j < m - 1; j++) a[i * m + j] += a[(i - 1) * m + j + 1];
  return 0;
}

NEST(jam_triangle) {
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) c[i] += a[j];
  return 0;
}

NEST(keep_one_running_sum) {
  double s = 0;
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) s += a[i * m + j];
  return s;
}

NEST(jam_two_inner_loops) {
  JAM for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < m; j++) s += a[i * m + j] * b[j];
    for (int j = 0; j < m; j++) c[j] = c[j] * 0.5 + a[i * m + j] * s;
  }
  return 0;
}

NEST(keep_second_loop_feeds_first) {
  JAM for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) c[i] += a[j];
    for (int j = 0; j < m; j++) a[j] *= b[i];
  }
  return 0;
}

NEST(jam_unsigned) {
  JAM for (unsigned i = 0; i < (unsigned)n; i++)
    for (unsigned j = 0; j < (unsigned)m; j++) c[i * m + j] += a[i * m + j] * b[j];
  return 0;
}

/* An index that starts just below 2^32 comes round to the start of the array. */
NEST(jam_unless_the_index_wraps) {
  unsigned start = m % 2 ? 0 : -3;
  JAM for (unsigned i = 0; i < (unsigned)n; i++)
    for (unsigned j = 0; j < (unsigned)m; j++)
      if (i > 2) c[start + i * m + j] += a[i + j];
  return 0;
}

NEST(jam_counter_that_could_wrap) {
  size_t columns = (size_t)m * (size_t)n / 8;
  JAM for (unsigned i = 1; i <= (unsigned)n; i++)
    for (unsigned j = 0; j < columns; j++) c[i] += a[i + j];
  return 0;
}

NEST(jam_step_at_run_time) {
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j += n % 3 + 1) c[i] += a[i * m + j];
  return 0;
}

NEST(jam_bumped_pointers) {
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) *c++ = *a++ * b[j];
  return *a + *c;
}

NEST(jam_to_the_end_of_a_row) {
  JAM for (int i = 0; i < n; i++)
    for (double *p = a + i * m, *end = p + m; p < end; p++) c[i] += *p;
  return 0;
}

NEST(jam_fill_and_copy) {
  JAM for (int i = 0; i < n; i++) {
    memset(c + i * m, 0, m * sizeof *c);
    for (int j = 0; j < m; j++) c[i * m + j] += a[i + j];
    memmove(b + i * m, c + i * m, m * sizeof *c);
  }
  return 0;
}

NEST(keep_copy_from_the_row_above) {
  JAM for (int i = 1; i < n; i++) {
    memcpy(a + i * m, a + (i - 1) * m, m * sizeof *a);
    for (int j = 0; j < m; j++) a[i * m + j] += 1;
  }
  return 0;
}

NEST(jam_table) {
  const uint8_t *bytes = (uint8_t *)a;
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i] += b[bytes[i * m + j] % 16];
  return 0;
}

NEST(jam_roots) {
  JAM for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < m; j++) s += sqrt(fabs(a[i * m + j]) + 1) + (sqrt(b[j] - 0.1) > 0.5);
    c[i] = s + (sqrt(s - 3) > 1);
  }
  return 0;
}

/* The last to fail decides between EDOM and ERANGE. */
NEST(keep_logarithms) {
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i] += log((i + 2 * j) % 5 - 1) > 0;
  return 0;
}

NEST(keep_what_may_be_errno) {
  int *volatile hidden = &errno, *error = hidden;
  JAM for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i] += (sqrt(a[i + j] - 0.1) > 0.5) + *error;
  return 0;
}

struct image {
  int width, height;
  uint8_t *pixels;
};

/* Any byte that it writes may be its own width, height or pointer. */
__attribute__((noinline)) void jam_bounds_in_memory(struct image *image) {
  JAM for (int i = 0; i < image->height; i++)
    for (int j = 0; j < image->width; j++) image->pixels[i * image->width + j] /= 2;
}

NEST(image) {
  struct image image = {m, n, (uint8_t *)a};
  if (a == b && n * m <= 8) image.pixels = (uint8_t *)&image;
  jam_bounds_in_memory(&image);
  return image.width * 100 + image.height;
}

enum { LENGTH = 400 };
static double memory[LENGTH];
/* The test has each jammed nest set this. */
volatile int entered;

int main(void) {
#define ENTRY(name) {#name, name}
  static const struct {
    const char *name;
    double (*volatile run)(int, int, double *, double *, double *);
  } nests[] = {
      ENTRY(jam_row_sums), ENTRY(jam_sum_of_sums), ENTRY(jam_early_exit), ENTRY(jam_three_deep),
      ENTRY(jam_from_the_row_above), ENTRY(jam_by_columns), ENTRY(keep_from_above_right), ENTRY(jam_triangle),
      ENTRY(keep_one_running_sum), ENTRY(jam_two_inner_loops), ENTRY(keep_second_loop_feeds_first),
      ENTRY(jam_unsigned), ENTRY(jam_unless_the_index_wraps), ENTRY(jam_counter_that_could_wrap),
      ENTRY(jam_step_at_run_time), ENTRY(jam_bumped_pointers), ENTRY(jam_to_the_end_of_a_row),
      ENTRY(jam_fill_and_copy), ENTRY(keep_copy_from_the_row_above), ENTRY(jam_table), ENTRY(jam_roots),
      ENTRY(keep_logarithms), ENTRY(keep_what_may_be_errno), {"jam_bounds_in_memory", image}};
  static const int rows[] = {0, 1, 3, 4, 5, 8, 11}, columns[] = {0, 1, 2, 4, 7}, gaps[] = {120, 0, 1, 7, -3};
  for (size_t nest = 0; nest < sizeof nests / sizeof *nests; nest++) {
    unsigned long long hash = 0, bits;
    int entries[2] = {0};
    for (int size = 0; size < 7 * 5; size++)
      for (int gap = 0; gap < 5; gap++) {
        int n = rows[size / 5], m = columns[size % 5];
        for (int k = 0; k < LENGTH; k++) memory[k] = (k + n + m) * 7919 % 997 / 997.0;
        entered = errno = 0;
        memory[0] = nests[nest].run(n, m, memory + 10, memory + 10 + gaps[gap], memory + 10 + 2 * gaps[gap]);
        memory[1] = errno;
        for (int k = 0; k < LENGTH; k++) memcpy(&bits, &memory[k], 8), hash = (hash ^ hash >> 32) * 31 + bits;
        if (n >= 4 && m > 0) entries[entered]++;
      }
    printf("%s %016llx %d %d\n", nests[nest].name, hash, entries[0], entries[1]);
  }
}
