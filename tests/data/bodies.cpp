// Nests whose functions are hard to take out of their module and put back. Each is jammed, and the program prints a sum.
#include <cstdio>

#define NEST(cell)                                                                                                     \
  _Pragma("unroll_and_jam(2)") for (int i = 0; i < n; i++) {                                                           \
    int sum = 0;                                                                                                       \
    for (int j = 0; j < n; j++) sum += cell;                                                                           \
    out[i] = sum;                                                                                                      \
  }
#define KERNEL(name) __attribute__((noinline)) int name(int *__restrict out, int n)

struct Cell { char tag; int value[3]; };
struct Large { Cell cells[9]; };
Cell grid[9][9];
thread_local int own[81];
static const int table[9] = {3, 1, 4, 1, 5, 9, 2, 6, 5};

__attribute__((noinline)) int first(Large large) { return large.cells[0].value[0]; }
KERNEL(structs) {
  NEST(grid[i][j].value[1] * table[j] + own[j])
  Large large = {{{0, {out[1]}}}};
  return first(large);
}

__attribute__((noinline)) void check(int value) {
  if (value > 3) throw value;
}
KERNEL(exceptions) {
  try {
    NEST(grid[j][i].value[1])
    check(out[2]);
  } catch (int thrown) {
    return thrown;
  }
  return 0;
}

KERNEL(labels) {
  static void *const targets[] = {&&odd, &&even};
  NEST(grid[i][j].value[1] ^ j)
  goto *targets[out[0] & 1];
odd:
  return std::printf("odd ");
even:
  return std::printf("even ");
}

KERNEL(recursion) {
  NEST(grid[i][j].value[1] + n)
  return n > 2 ? recursion(out, n - 1) * out[0] + recursion(out, n - 2) : 1;
}

// The two names are one array, so the iterations depend on each other and this one must not be jammed.
extern "C" {
int rows[10][10];
extern int same_rows[10][10] __attribute__((alias("rows")));
}
KERNEL(aliases) {
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma unroll_and_jam(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) rows[i + 1][j] = same_rows[i][j + 1] + j;
  return rows[n][0] + rows[n - 1][1];
}

int main() {
  for (int i = 0; i < 81; i++) own[i] = grid[i / 9][i % 9].value[1] = i * i % 13;
  int (*volatile kernels[])(int *, int) = {structs, exceptions, labels, recursion, aliases};
  for (auto kernel : kernels) {
    int out[9] = {}, result = kernel(out, 7);
    std::printf("%d %d %d\n", result, out[1], out[6]);
  }
}
