// Everyday loop nests, with no pragmas. For each it prints the name, a hash of the results and the seconds of the best run.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FOR(i, first, end) for (int i = (first); i < (end); i++)
// Each nest takes three sizes and four arrays, about which the compiler knows nothing.
#define NEST(name, type) __attribute__((noinline)) void name(int n, int m, int p, type *a, type *b, type *c, type *d)

NEST(product, double) {
  FOR(i, 0, n) FOR(j, 0, m) {
    c[i * m + j] = 0;
    FOR(k, 0, p) c[i * m + j] += a[i * p + k] * b[k * m + j];
  }
}

NEST(rank_update, double) {
  FOR(i, 0, n) {
    FOR(j, 0, i + 1) c[i * n + j] *= 0.5;
    FOR(k, 0, m) FOR(j, 0, i + 1) c[i * n + j] += a[j * m + k] * b[i * m + k] + b[j * m + k] * a[i * m + k];
  }
}

NEST(triangular_product, double) {
  FOR(i, 0, n) FOR(j, 0, m) {
    FOR(k, i + 1, n) c[i * m + j] += a[k * n + i] * c[k * m + j] * 0.001;
    c[i * m + j] *= 0.5;
  }
}

NEST(symmetric_product, double) {
  FOR(i, 0, n) FOR(j, 0, m) {
    double sum = 0;
    FOR(k, 0, i) {
      c[k * m + j] += b[i * m + j] * a[i * n + k];
      sum += b[k * m + j] * a[i * n + k];
    }
    c[i * m + j] = 0.5 * c[i * m + j] + b[i * m + j] * a[i * n + i] + sum;
  }
}

NEST(tensor_times_matrix, double) {
  FOR(r, 0, n) FOR(q, 0, m) {
    FOR(j, 0, p) {
      d[j] = 0;
      FOR(k, 0, p) d[j] += c[(r * m + q) * p + k] * b[k * p + j];
    }
    FOR(j, 0, p) c[(r * m + q) * p + j] = d[j] * 0.1;
  }
}

NEST(min_plus, int) {
  FOR(i, 0, n) FOR(j, 0, m) {
    int best = INT32_MAX;
    FOR(k, 0, p) {
      int length = a[i * p + k] + b[k * m + j];
      if (length < best) best = length;
    }
    c[i * m + j] = best;
  }
}

NEST(orthogonalize, double) {
  FOR(k, 0, m) FOR(j, k + 1, m) {
    d[k * m + j] = 0;
    FOR(i, 0, n) d[k * m + j] += b[i * m + k] * c[i * m + j];
    FOR(i, 0, n) c[i * m + j] -= b[i * m + k] * d[k * m + j] * 0.001;
  }
}

NEST(both_matrix_vector, double) {
  FOR(i, 0, n) FOR(j, 0, n) c[i] += a[i * n + j] * b[j];
  FOR(i, 0, n) FOR(j, 0, n) d[i] += a[j * n + i] * b[j];
}

NEST(two_sums, double) {
  FOR(i, 0, n) {
    d[i] = 0;
    FOR(j, 0, m) {
      c[j] += b[i] * a[i * m + j];
      d[i] += a[i * m + j] * b[j];
    }
  }
}

NEST(forces, float) {
  FOR(i, 0, n) {
    float x = 0, y = 0;
    FOR(j, 0, n) {
      float dx = a[j] - a[i], dy = b[j] - b[i], squared = dx * dx + dy * dy + 0.01f;
      float scale = 1 / (squared * sqrtf(squared));
      x += dx * scale, y += dy * scale;
    }
    c[i] = x, d[i] = y;
  }
}

NEST(blur, float) {
  FOR(y, 0, n - p) FOR(x, 0, m - p) {
    float sum = 0;
    FOR(u, 0, p) FOR(v, 0, p) sum += a[(y + u) * m + x + v] * b[u * p + v];
    c[y * m + x] = sum;
  }
}

NEST(polynomials, double) {
  FOR(i, 0, n) {
    double value = 0;
    for (int k = m - 1; k >= 0; k--) value = value * a[i] + b[k];
    c[i] = value;
  }
}

NEST(smooth_columns, float) {
  FOR(j, 0, m) {
    float state = 0;
    FOR(i, 0, n) c[i * m + j] = state = 0.75f * state + a[i * m + j];
  }
}

NEST(add_transposed, float) { FOR(i, 0, n) FOR(j, 0, m) c[i * m + j] = a[j * n + i] + b[i * m + j]; }

NEST(cholesky, double) {
  FOR(i, 0, n) FOR(j, 0, i) {
    FOR(k, 0, j) c[i * n + j] -= c[i * n + k] * c[j * n + k];
    c[i * n + j] /= 100 + c[j * n + j];
  }
}

NEST(jacobi, double) {
  FOR(t, 0, p) {
    FOR(i, 1, n - 1) FOR(j, 1, m - 1) d[i * m + j] = 0.25 * (c[i * m + j - 1] + c[i * m + j + 1] + c[i * m + m + j] + c[i * m - m + j]);
    FOR(i, 1, n - 1) FOR(j, 1, m - 1) c[i * m + j] = 0.25 * (d[i * m + j - 1] + d[i * m + j + 1] + d[i * m + m + j] + d[i * m - m + j]);
  }
}

NEST(gauss_seidel, double) {
  FOR(t, 0, p) FOR(i, 1, n - 1) FOR(j, 1, m - 1) c[i * m + j] = (c[i * m + j - 1] + c[i * m + j + 1] + c[i * m + m + j] + c[i * m - m + j]) / 4.1;
}

NEST(outer_product, float) { FOR(i, 0, n) FOR(j, 0, m) c[i * m + j] += a[i] * b[j]; }

enum Element { DOUBLE, FLOAT, INT };
#define CASE(label, nest, element, n, m, p, calls) {label, (void (*)(void))nest, element, n, m, p, calls}
static const struct {
  const char *name;
  void (*volatile nest)(void);
  enum Element element;
  int n, m, p, calls;
} CASES[] = {
    CASE("product", product, DOUBLE, 400, 410, 420, 1),
    CASE("rank_update", rank_update, DOUBLE, 450, 400, 0, 1),
    CASE("triangular_product", triangular_product, DOUBLE, 450, 500, 0, 1),
    CASE("symmetric_product", symmetric_product, DOUBLE, 400, 450, 0, 1),
    CASE("tensor_times_matrix", tensor_times_matrix, DOUBLE, 50, 50, 150, 1),
    CASE("min_plus", min_plus, INT, 400, 410, 420, 1),
    CASE("orthogonalize", orthogonalize, DOUBLE, 400, 380, 0, 1),
    CASE("both_matrix_vector", both_matrix_vector, DOUBLE, 1400, 0, 0, 4),
    CASE("two_sums", two_sums, DOUBLE, 1400, 1400, 0, 8),
    CASE("forces", forces, FLOAT, 3000, 0, 0, 1),
    CASE("blur", blur, FLOAT, 1000, 1000, 5, 2),
    CASE("polynomials", polynomials, DOUBLE, 500000, 40, 0, 1),
    CASE("smooth_columns", smooth_columns, FLOAT, 1400, 1400, 0, 4),
    CASE("add_transposed", add_transposed, FLOAT, 1400, 1400, 0, 4),
    CASE("cholesky", cholesky, DOUBLE, 500, 0, 0, 1),
    CASE("jacobi", jacobi, DOUBLE, 500, 500, 40, 1),
    CASE("gauss_seidel", gauss_seidel, DOUBLE, 500, 500, 10, 1),
    CASE("outer_product", outer_product, FLOAT, 500, 500, 0, 300),
    // Shapes that the cost model does not expect.
    CASE("product/tiny", product, DOUBLE, 3, 3, 3, 500000),
    CASE("product/small", product, DOUBLE, 17, 19, 18, 3000),
    CASE("product/one_column", product, DOUBLE, 1000, 1, 1000, 10),
    CASE("product/one_row", product, DOUBLE, 1, 1000, 1000, 10),
    CASE("product/short_sums", product, DOUBLE, 1000, 1000, 2, 10),
    CASE("rank_update/small", rank_update, DOUBLE, 20, 18, 0, 3000),
    CASE("both_matrix_vector/small", both_matrix_vector, DOUBLE, 35, 0, 0, 10000),
    CASE("blur/narrow", blur, FLOAT, 20000, 14, 3, 10),
    CASE("polynomials/linear", polynomials, DOUBLE, 5000, 2, 0, 1000),
    CASE("add_transposed/small", add_transposed, FLOAT, 40, 40, 0, 20000),
    CASE("add_transposed/flat", add_transposed, FLOAT, 20000, 3, 0, 300),
    CASE("outer_product/narrow", outer_product, FLOAT, 5000, 9, 0, 500),
};

enum { CELLS = 2000000, RUNS = 3 };
static union {
  double doubles[CELLS];
  float floats[CELLS];
  int ints[CELLS];
} arrays[4];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void fill(enum Element element) {
  uint32_t seed = 1;
  FOR(at, 0, 4 * CELLS) {
    int number = (seed = seed * 1664525 + 1013904223) >> 16;
    if (element == DOUBLE) arrays[at / CELLS].doubles[at % CELLS] = number / 65521.0 - 0.5;
    if (element == FLOAT) arrays[at / CELLS].floats[at % CELLS] = number / 65521.0f - 0.5f;
    if (element == INT) arrays[at / CELLS].ints[at % CELLS] = number;
  }
}

// With an argument, only the nests whose names start with it are run.
int main(int count, char **arguments) {
  for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++) {
    if (count > 1 && strncmp(CASES[index].name, arguments[1], strlen(arguments[1]))) continue;
    void (*nest)(int, int, int, void *, void *, void *, void *) = (void (*)(int, int, int, void *, void *, void *, void *))CASES[index].nest;
    double best = INFINITY;
    fill(CASES[index].element);
    FOR(run, 0, RUNS) {
      double start = now();
      FOR(call, 0, CASES[index].calls) nest(CASES[index].n, CASES[index].m, CASES[index].p, arrays, arrays + 1, arrays + 2, arrays + 3);
      best = fmin(best, now() - start);
    }
    uint64_t hash = 0;
    FOR(at, 0, CELLS) hash = (hash * 31 + arrays[2].ints[at]) * 31 + arrays[3].ints[at];
    printf("%s %016llx %f\n", CASES[index].name, (unsigned long long)hash, best);
  }
}
