// Loops whose pragma plain clang drops, moves or meets by halves, and some that it cannot meet at all.
//
// Above each function stands what the final IR must show: `copies N PATTERN` in its largest loop, `scalar`, `width N`,
// `no-loop`, `no-promise`, or that it `warns TEXT`. One that does not say so must get no warning.
#include <stdio.h>

#define KERNEL(name) __attribute__((noinline)) unsigned name(unsigned *restrict a, unsigned *restrict b, int n)

// EXPECT continue_past_local: copies 4 mul .*, 3\b
KERNEL(continue_past_local) {
  unsigned s = 0;
  int i = 0;
#pragma unroll 4
  while (i < n) {
    unsigned v = a[i++];
    if (v & 1) { b[v] = s; continue; }
    s = s * 3 + v;
  }
  return s;
}

// EXPECT only_continue_repeats: scalar
KERNEL(only_continue_repeats) {
  int i = 0;
#pragma clang loop vectorize(disable)
  while (1) {
    unsigned v = a[i];
    b[i] = v + 7;
    if (++i < n) continue;
    break;
  }
  return 0;
}

// EXPECT ends_by_flag: copies 1 mul .*, 3\b
KERNEL(ends_by_flag) {
  unsigned s = 0;
  int i = 0, done = 0;
#pragma nounroll
  while (!done) {
    if (i < n) s = s * 3 + a[i++];
    else done = 1;
  }
  return s;
}

// EXPECT latch_is_switch: copies 4 mul .*, 31\b
KERNEL(latch_is_switch) {
  unsigned s = 0, c;
  int i = 0;
#pragma unroll 4
  do {
    c = a[i++];
    s = s * 31 + c;
  } while (c != 0 && c != '\n' && c != ';');
  return s;
}

// EXPECT two_back_edges: copies 4 load
KERNEL(two_back_edges) {
  unsigned s = 0;
  int i = 0;
#pragma unroll 4
  while (i < n) {
    if (a[i] < 100) { i++; continue; }
    b[i] = s;
    s += a[i];
    i += 2;
  }
  return s;
}

// EXPECT inner_only: copies 4 mul .*, 31\b
KERNEL(inner_only) {
  unsigned s = 0;
  int i = 0;
  for (;;) {
#pragma unroll 4
    do {
      s = s * 31 + a[i];
      if (++i >= n) return s;
    } while (a[i] > 100);
  }
}

// EXPECT outer_only: copies 4 mul .*, 31\b
KERNEL(outer_only) {
  unsigned s = 0;
  int i = 0;
#pragma unroll 4
  while (i < n) {
    b[i] = s;
    for (;;) {
      s = s * 31 + a[i];
      if (a[++i] < 100) break;
    }
  }
  return s;
}

static unsigned first(const unsigned *a, int count) {
  unsigned s = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < count; i++) s = s * 3 + a[i];
  return s;
}

// EXPECT constant_after_inlining: no-loop
KERNEL(constant_after_inlining) { return first(a, 90) ^ first(a + 1, 70); }

// EXPECT triangle: no-loop
KERNEL(triangle) {
  unsigned s = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < 6; i++)
#pragma clang loop unroll(full)
    for (int j = i; j < 40; j += i + 1) s = s * 3 + a[j];
  return s;
}

// EXPECT bound_from_short_outer_loop: no-loop
KERNEL(bound_from_short_outer_loop) {
  for (int half = 8; half > 0; half >>= 1)
#pragma clang loop unroll(full)
    for (int i = 0; i < half; i++) b[i] += b[i + half];
  return b[0];
}

// EXPECT unrolled_yet_scalar: scalar
// EXPECT unrolled_yet_scalar: copies 4 store
KERNEL(unrolled_yet_scalar) {
#pragma clang loop vectorize(disable) unroll_count(4)
  for (int i = 0; i < n; i++) b[i] = a[i] + 1;
  return 0;
}

// EXPECT wider_than_its_loop: warns it runs fewer than the 8 iterations that one step would take
// EXPECT wider_than_its_loop: no-loop
KERNEL(wider_than_its_loop) {
#pragma clang loop vectorize_width(8)
  for (int i = 0; i < 4; i++) b[i] = a[i] + 1;
  return 0;
}

// EXPECT needs_its_promise: width 4
void needs_its_promise(unsigned *restrict a, const unsigned *restrict b, unsigned long last) {
#pragma clang loop vectorize_width(4)
  for (unsigned long i = 0; i <= last; i++) a[i] += b[i];
}

// EXPECT serves_for_ever: width 4
void serves_for_ever(unsigned *restrict a, const unsigned *restrict b, volatile unsigned long *last) {
  for (;;) needs_its_promise(a, b, *last);
}

static unsigned sum(const unsigned *a, int count) {
  unsigned s = 0;
#pragma unroll 8
  for (int i = 0; i < count; i++) s = s * 3 + a[i];
  return s;
}

// EXPECT inlined_loop_runs_once: copies 1 mul .*, 5\b
KERNEL(inlined_loop_runs_once) {
  unsigned s = 0;
  while (*a) s = s * 5 + sum(a++, 1);
  return s;
}

// EXPECT short_loop_is_vectorized: width 2
KERNEL(short_loop_is_vectorized) {
#pragma clang loop vectorize_width(2) interleave_count(1)
  for (int i = 0; i < 16; i++) b[i] = a[i] + n;
  return 0;
}

// EXPECT short_loop_is_unrolled_instead: no-loop
KERNEL(short_loop_is_unrolled_instead) {
  unsigned s = n;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < 6; i++) s = s * s + a[i];
  return s;
}

__attribute__((always_inline)) inline unsigned only_inlined(const unsigned *a, int count) {
  unsigned s = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < count; i++) s = s * 3 + a[i];
  return s;
}

// EXPECT body_is_never_emitted: no-loop
unsigned body_is_never_emitted(const unsigned *a) { return only_inlined(a, 70); }

// EXPECT vectorized_then_unrolled: copies 3 store <8 x i32>
KERNEL(vectorized_then_unrolled) {
#pragma clang loop vectorize_width(8) interleave_count(1) unroll_count(3)
  for (int i = 0; i < n; i++) b[i] = a[i] + 1;
  return 0;
}

// EXPECT unrolled_though_not_vectorized: copies 2 mul .*, 3\b
// EXPECT unrolled_though_not_vectorized: warns vectorize(enable)' is not obeyed on this loop: each iteration needs 's'
KERNEL(unrolled_though_not_vectorized) {
  unsigned s = 0;
#pragma clang loop vectorize(enable) unroll_count(2)
  for (int i = 0; i < n; i++)
    s = s * 3 + a[i];
  return s;
}

// EXPECT odd_width: warns vectorize_width(6)' is not obeyed on this loop: the width is 4: LLVM takes only powers of two
KERNEL(odd_width) {
#pragma clang loop vectorize_width(6)
  for (int i = 0; i < n; i++) b[i] = a[i] + 1;
  return 0;
}

// EXPECT refused_yet_vectorized: width 4
// EXPECT refused_yet_vectorized: warns unroll(full)' is not obeyed on this loop: its number of iterations is not known
KERNEL(refused_yet_vectorized) {
#pragma clang loop unroll(full)
  for (int i = 0; i < n; i++) b[i] = a[i] + 1;
  return 0;
}

// EXPECT outer_is_not_interleaved: warns only innermost loops
KERNEL(outer_is_not_interleaved) {
#pragma clang loop interleave_count(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i % 7; j++) b[i] += a[j];
  return 0;
}

// EXPECT two_entries: warns entered in the middle
KERNEL(two_entries) {
  unsigned s = 0;
  int i = 0;
  if (n & 1) goto resume;
#pragma unroll 4
  for (; i < n; i++) {
    s = s * 3 + a[i];
  resume:
    b[i] = s;
  }
  return s;
}

// EXPECT inner_pragma_outlives_jam: copies 2 mul .*, 3\b
// EXPECT inner_pragma_outlives_jam: warns '#pragma unroll_and_jam(2)' is not obeyed on this loop: a loop of the nest may never end
KERNEL(inner_pragma_outlives_jam) {
#pragma unroll_and_jam(2)
  for (int i = 0; i < n; i++) {
    unsigned s = 0;
    const unsigned *p = a + i;
#pragma unroll 2
    do s = s * 3 + *p; while (*p++ > 100);
    b[i] = s;
  }
  return 0;
}

// EXPECT jam_of_unrolled_inner_loop: copies 6 mul .*, 3\b
KERNEL(jam_of_unrolled_inner_loop) {
  unsigned s = 0;
#pragma unroll_and_jam(2)
  for (int i = 0; i < (n & 62); i++)
#pragma clang loop unroll(full)
    for (int j = 0; j < 3; j++) s = (s ^ a[i + j]) * 3;
  return s;
}

#define BOTH(first, second)                                                                                            \
  _Pragma(#first) for (int i = 0; i < n; i++) b[i] += a[i];                                                           \
  for (int i = 0; i < n; i++) s = s * 3 + b[i];                                                                        \
  _Pragma(#second) for (int i = 0; i < n; i++) a[i] |= b[i] & 1;

// EXPECT loops_of_one_macro: copies 1 store <16 x i32>
KERNEL(loops_of_one_macro) {
  unsigned s = 0;
  BOTH(clang loop vectorize(disable), clang loop vectorize_width(16) interleave_count(1))
  return s;
}

static inline __attribute__((always_inline)) unsigned scan(const unsigned *a, int n, int whole) {
  unsigned s = 0;
#pragma unroll 3
  do {
    if (!n--) break;
    s = s * 3 + *a++;
  } while (whole);
  return s;
}

// EXPECT latch_is_constant_after_inlining: copies 3 mul .*, 3\b
KERNEL(latch_is_constant_after_inlining) { return scan(a, n, 1) + scan(b, 1, 0); }

static volatile unsigned fuel;
static inline __attribute__((always_inline)) void drain(int whole) {
#pragma unroll 3
  do {
    if (!fuel) break;
    fuel = fuel / 5;
  } while (whole);
}

// EXPECT inlined_loop_has_no_phi: copies 3 udiv
KERNEL(inlined_loop_has_no_phi) {
  fuel = n;
  drain(1);
  if (n < 0) drain(0);
  return fuel;
}

// EXPECT only_a_bound_is_known: no-loop
KERNEL(only_a_bound_is_known) {
  unsigned s = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < 12 && i != (n & 15); i++) s = s * 3 + a[i];
  return s;
}

// EXPECT count_is_unknown: copies 8 mul .*, 3\b
KERNEL(count_is_unknown) {
  unsigned s = 0;
#pragma unroll
  while (*a) s = s * 3 + *a++;
  return s;
}

// EXPECT dead_loop: no-loop
KERNEL(dead_loop) {
  unsigned s = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) s += a[i];
  return n;
}

static void spin(unsigned count) {
  unsigned j = 0;
  do j++; while (j < count);
}

// EXPECT may_never_end: copies 1 and i32 .*, [67]\b
// EXPECT may_never_end: no-promise
KERNEL(may_never_end) {
  unsigned t = 0, key = n & 6;
  for (;;) {
    if (t == (key | (a[0] >> 20))) return 2;
    t = (t + 2) & 7;
    spin(n);
  }
}

void ping(unsigned *a, unsigned n);
static void pong(unsigned *a, unsigned n) { ping(a, n); }

// EXPECT ping: no-promise
void ping(unsigned *a, unsigned n) {
  do a[n] = a[n] / 3; while (a[n] > n);
  pong(a, n);
}

// EXPECT not_optimized: warns the function is not optimized
__attribute__((optnone)) KERNEL(not_optimized) {
#pragma unroll 2
  for (int i = 0; i < n; i++) b[i]++;
  return 0;
}

enum { N = 1001 };
static unsigned A[N + 8], B[N + 8];

int main(void) {
  unsigned (*volatile kernels[])(unsigned *, unsigned *, int) = {
      continue_past_local, only_continue_repeats, ends_by_flag, latch_is_switch, two_back_edges, inner_only, outer_only,
      constant_after_inlining, triangle, inlined_loop_runs_once, short_loop_is_vectorized, vectorized_then_unrolled,
      unrolled_though_not_vectorized, odd_width, refused_yet_vectorized, outer_is_not_interleaved, two_entries,
      inner_pragma_outlives_jam, jam_of_unrolled_inner_loop, loops_of_one_macro, dead_loop, may_never_end,
      not_optimized, short_loop_is_unrolled_instead, bound_from_short_outer_loop, unrolled_yet_scalar,
      wider_than_its_loop, latch_is_constant_after_inlining, inlined_loop_has_no_phi, only_a_bound_is_known,
      count_is_unknown};
  unsigned seed = 1;
  for (int i = 0; i < N; i++) A[i] = 1 + ((seed = seed * 1664525u + 1013904223u) >> 24);
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    unsigned hash = 0;
    for (int n = N - 5; n <= N; n++) hash = hash * 31 + kernels[k](A, B, n);
    for (int i = 0; i < N; i++) hash = hash * 31 + B[i];
    printf("%08x\n", hash);
  }
}
