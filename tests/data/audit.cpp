// As audit.c, with templates, macros, lambdas and destructors.
#define UNROLLED(count) _Pragma(#count)
struct Guard { ~Guard(); };
void may_throw(int);

template <int Count, class T> T sum(const T *a, int n) {
  T s = 0;
#pragma unroll Count
  for (int i = 0; i < n; i++) s = s * 3 + a[i];
  return s;
}
long sums(const int *a, const long *b, int n) { return sum<2>(a, n) + sum<4>(b, n) + sum<4>(a, 3); }

template <class F> void each(int n, F f) {
#pragma clang loop vectorize_width(4)
  for (int i = 0; i < n; i++) f(i);
}
void scale(float *__restrict a, int n) { each(n, [&](int i) { a[i] *= 2; }); }

void guarded(int (&a)[100]) {
  UNROLLED(unroll 2)
  for (int x : a) {
    Guard guard;
    may_throw(x);
  }
}

template <class T> T scan(const T *a) {
  T s = 0, c;
  UNROLLED(unroll 4)
  do { // FINDS hint-lost simplifycfg
    c = *a++;
    s = s * 31 + c;
  } while (c != 0 && c != '\n' && c != ';');
  return s;
}
unsigned scans(const unsigned *a) { return scan(a); }
