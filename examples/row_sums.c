/* row_sums.ll is this file after
   clang-22 -O2 -gline-tables-only -fdebug-compilation-dir=. -fno-discard-value-names -Xclang -disable-llvm-passes -fno-ident -S -emit-llvm */

void row_sums(int n, int m, const double *a, const double *x, double *y) {
#pragma unroll_and_jam(4)
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++) sum += a[i * m + j] * x[j];
    y[i] = sum;
  }
}

void triangle(int n, const double *a, double *y) {
#pragma unroll_and_jam(4)
  for (int i = 0; i < n; i++)
#pragma clang loop interleave_count(2)
    for (int j = 0; j < i; j++) y[i] += a[j];
}
