// Pragmas that cannot be obeyed. Each `SAYS` is part of the one warning for the loop below it, and no other loop gets one.
#include <math.h>

namespace ranks {
int of(int);
}

void calls(int *a, int n) {
  // SAYS the call of ranks::of(int) at tests/data/messages.cpp:11:38 has no vector form
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) a[i] = ranks::of(a[i]);
  try {
    // SAYS the call of ranks::of(int) at tests/data/messages.cpp:16:43 may throw
#pragma unroll_and_jam(2)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) a[i] += ranks::of(j);
  } catch (...) {
  }
}

void errors(float *y, int n) {
  // SAYS '#pragma omp simd' is not obeyed on this loop: the call of sqrtf at tests/data/messages.cpp:24:38 may set errno; compile with -fno-math-errno
#pragma omp simd
  for (int i = 0; i < n; i++) y[i] = sqrtf(y[i]);
}

float variables(float **out, float **in, int *counts, const int *keys, volatile int *port, int n) {
  float total = 0, top = 0;
  // SAYS the store to 'out' at tests/data/messages.cpp:32:43 may touch the same memory
#pragma unroll_and_jam(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[i][j] = in[i][j] + 1;
  // SAYS which memory the load from 'counts' at
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) counts[keys[i]]++;
  // SAYS '#pragma omp simd reduction(+ : total)'
#pragma clang loop interleave_count(4)
  for (int i = 0; i < n; i++) total += in[0][i];
  // SAYS takes 'top' for a minimum or maximum only with -ffinite-math-only
#pragma omp simd reduction(max : top)
  for (int i = 0; i < n; i++) top = in[1][i] > top ? in[1][i] : top;
  // SAYS the store to 'port' at tests/data/messages.cpp:44:39 is volatile or atomic
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) port[i] = i;
  return total + top;
}

template <int Lanes> void spellings(float *y, int n) {
  // SAYS '#pragma clang loop vectorize_width(Lanes)' is not obeyed on this loop: the width is 2: a wider step
#pragma clang loop interleave_count(1) vectorize_width(Lanes)
  for (int i = 2; i < n; i++) y[i] += y[i - 2];
  // SAYS '#pragma clang loop distribute(enable)' is not obeyed on this loop: LLVM splits a loop only to
#pragma clang loop distribute(enable) vectorize(enable)
  for (int i = 0; i < n; i++) y[i] *= 3;
}
template void spellings<4>(float *, int);
template void spellings<8>(float *, int);

#define DO_PRAGMA(text) _Pragma(#text)
void dropped(int *a, int n) {
  // SAYS '#pragma GCC ivdep' is not obeyed on this loop: clang does not know it; write '#pragma clang loop vectorize(assume_safety)'
  DO_PRAGMA(GCC ivdep)
  for (int i = 0; i < n; i++) a[i] += a[i + n];
  // SAYS '#pragma omp unroll partial(2)' is not obeyed on this loop: clang drops it without -fopenmp [
#pragma omp unroll partial(2)
  for (int i = 0; i < n; i++) a[i] ^= i;
  // SAYS '#pragma clang loop vectorize(enable)' is not obeyed on this loop: clang drops it beside unroll(full)
#pragma clang loop unroll(full) vectorize(enable)
  for (int i = 0; i < 5; i++) a[i] += i;
#pragma GCC ivdep
#pragma clang loop vectorize(assume_safety)
  for (int i = 0; i < n; i++) a[i] -= a[i + n];
#if 0
#pragma novector
#endif
  for (int i = 0; i < n; i++) a[i] |= i;
}
