#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

int main(int count, char **arguments) {
  int n = count > 1 ? atoi(arguments[1]) : 1000;
  double *cells = calloc(3 * (size_t)n * n, sizeof *cells);
  if (!cells) return 1;
  for (int at = 0; at < 2 * n * n; at++) cells[at] = 1.0 / (at % 97 + 1);
  void (*volatile run)(int, const double *, const double *, double *) = product;
  clock_t start = clock();
  run(n, cells, cells + n * n, cells + 2 * n * n);
  printf("%a in %.3f s\n", cells[3 * n * n - 1], (double)(clock() - start) / CLOCKS_PER_SEC);
}
