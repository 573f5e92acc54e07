/* Nests that must be jammed, and some that must not. Each runs on sizes around its count, and on overlapping arrays. */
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

NEST(keep_triangle) {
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

NEST(keep_two_inner_loops) {
  JAM for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) a[j] += b[i];
    for (int j = 0; j < m; j++) c[j] += b[i];
  }
  return 0;
}

static double memory[1000];

int main(void) {
  double (*volatile nests[])(int, int, double *, double *, double *) = {
      jam_row_sums,   jam_sum_of_sums,       jam_early_exit, jam_three_deep,       jam_from_the_row_above,
      jam_by_columns, keep_from_above_right, keep_triangle,  keep_one_running_sum, keep_two_inner_loops};
  static const int gaps[] = {300, 0, 1, 7, -3};
  for (int nest = 0; nest < 10; nest++) {
    unsigned long long hash = 0, bits;
    for (int n = 0; n < 14; n++)
      for (int m = 0; m < 8; m++)
        for (int gap = 0; gap < 5; gap++) {
          for (int k = 0; k < 1000; k++) memory[k] = (k + n + m) * 7919 % 997 / 997.0;
          memory[0] = nests[nest](n, m, memory + 50, memory + 50 + gaps[gap], memory + 50 + 2 * gaps[gap]);
          for (int k = 0; k < 1000; k++) memcpy(&bits, &memory[k], 8), hash = hash * 31 + bits;
        }
    printf("%d %016llx\n", nest, hash);
  }
}
