// Pragmas that clang 22 mishandles at -O2, and some that it obeys. A loop's line says what an audit finds there, as a
// kind and a pass. A loop that says nothing must get no finding.
#define KERNEL(name) __attribute__((noinline)) unsigned name(unsigned *restrict a, unsigned *restrict b, int n, unsigned m)

KERNEL(only_continue_repeats) {
  int i = 0;
#pragma clang loop vectorize(disable)
  while (1) { // FINDS hint-lost front-end
    unsigned v = a[i];
    b[i] = v + m;
    if (++i < n) continue;
    return 0;
  }
}

KERNEL(jump_into_body) {
  unsigned s = 0;
  int i = 0;
  if (m & 1) goto resume;
#pragma unroll 4
  for (; i < n; i++) { // FINDS hint-lost front-end
    s = s * 3 + a[i];
  resume:
    b[i] = s;
  }
  return s;
}

KERNEL(latch_becomes_switch) {
  unsigned s = 0, c;
#pragma unroll 4
  do { // FINDS hint-lost simplifycfg
    c = *a++;
    s = s * 31 + c;
  } while (c != 0 && c != '\n' && c != ';');
  return s;
}

static inline unsigned ends_by_flag(unsigned *a, int n) {
  unsigned s = 0;
  int i = 0, done = 0;
#pragma nounroll
  while (!done) { // FINDS hint-lost jump-threading
    if (i < n) s = s * 3 + a[i++];
    else done = 1;
  }
  return s;
}
KERNEL(lost_before_inlining) { return ends_by_flag(a, n) + ends_by_flag(b, m); }

KERNEL(outer_hint_on_inner) {
  unsigned s = 0;
  int i = 0;
#pragma unroll 4
  while (i < n) { // FINDS hint-moved simplifycfg
    b[i] = s;
    for (;;) {
      s = s * 31 + a[i];
      if (a[++i] < m) break;
    }
  }
  return s;
}

KERNEL(split_in_two) {
  unsigned s = 0;
  int i = 0;
#pragma unroll 4
  while (i < n) { // FINDS hint-repeated loop-simplify
    if (a[i] < m) { i++; continue; }
    b[i] = s;
    s += a[i];
    i += 2;
  }
  return s;
}

KERNEL(not_met) {
  unsigned s = 0;
#pragma clang loop vectorize_width(2)
  for (int i = 0; i < 16; i++) b[i] = a[i] + m; // FINDS hint-ignored loop-unroll-full
#pragma clang loop vectorize_width(6)
  for (int i = 0; i < n; i++) b[i] ^= a[i]; // FINDS hint-ignored loop-vectorize
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) s = s * s + a[i]; // FINDS hint-ignored loop-vectorize
#pragma clang loop unroll(full)
  for (int i = 0; i < n; i++) s = s * 3 + b[i]; // FINDS hint-ignored loop-unroll
#pragma clang loop vectorize(enable) unroll(full)
  for (int i = 0; i < 8; i++) s += b[i]; // FINDS hint-ignored front-end
#pragma unroll_and_jam(2)
  for (int i = 0; i < n; i++) // FINDS hint-ignored loop-unroll-and-jam
    for (unsigned j = 0; j < m; j++) s += a[i + j];
  return s;
}

static inline unsigned any_count(unsigned *a, int n) {
  unsigned s = 0;
#pragma unroll
  for (int i = 0; i < n; i++) s = s * 3 + a[i];
  return s;
}

KERNEL(obeyed) {
  unsigned s = any_count(a, 7) + any_count(b, n);
#pragma unroll 3
  for (int i = 0; i < n; i++) s = s * 3 + a[i];
#pragma unroll 8
  for (int i = 0; i < 5; i++) s = s * 3 + a[i];
#pragma clang loop vectorize_width(4) interleave_count(2) unroll_count(2)
  for (int i = 0; i < n; i++) b[i] = a[i] + m;
#pragma clang loop vectorize(disable) interleave_count(4)
  for (int i = 0; i < n; i++) s += b[i];
#pragma unroll
  for (int i = 0; i < 3; i++)
#pragma unroll 2
    for (unsigned j = 0; j < m; j++) s = s * 3 + a[i + j];
  return s;
}

KERNEL(unswitched) {
  unsigned s = 0;
#pragma unroll 2
  for (int i = 0; i < n; i++) {
    if (m) s = s * 3 + a[i];
    else b[i] = s++;
  }
  return s;
}

KERNEL(gone) {
  unsigned unused = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) unused += a[i];
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) b[i] = 0;
#pragma unroll 4
  while (n) {
    a[2] = 1;
    break;
  }
  return m;
}

KERNEL(forbidden_on_both_halves) {
  unsigned s = 0;
  int i = 0;
#pragma nounroll
  while (i < n) {
    if (a[i] < m) { i++; continue; }
    b[i] = s;
    s += a[i];
    i += 2;
  }
  return s;
}

KERNEL(no_pragma) {
  unsigned s = 0, c;
  do {
    c = *a++;
    s = s * 31 + c;
  } while (c != 0 && c != '\n' && c != ';');
  return s;
}
