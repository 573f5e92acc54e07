// Nests that depend on the frame of their function. It exits with the number of the first that goes wrong.
enum { SIDE = 512 };
double cells[SIDE][SIDE], totals[SIDE];
int seen[SIDE];
void *callers[SIDE], *caller;
volatile int steps = 4, size = 7, noise;

__attribute__((noinline, const)) int overwrite_stack(int seed) {
  int filler[4096];
  for (int i = 0; i < 4096; i++) filler[i] = i * seed;
  return filler[seed & 4095];
}

// LLVM finds late that the guard always passes. Then only the new nest uses `running`, which outlives each of its runs.
__attribute__((noinline)) void keep_running_totals(void) {
  double running[SIDE];
  int columns = (size & 255) + 256;
  for (int step = 0; step < steps; step++) {
    for (int j = 0; j < columns; j++) {
      double sum = seen[j] ? running[j] : 0;
      for (int i = 0; i < SIDE; i++) sum += cells[i][j];
      running[j] = totals[j] = sum;
      seen[j] = 1;
    }
    noise = overwrite_stack(step + 1);
  }
}

__attribute__((noinline)) void note_caller(void *address) { caller = address; }

__attribute__((noinline)) void note_callers(int n, int m, double *a, double *sums, void **found) {
  for (int j = 0; j < m; j++) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i * m + j];
    sums[j] = sum;
    if (sum == 0) found[j] = __builtin_return_address(0);
  }
  note_caller(__builtin_return_address(0));
}

int main(void) {
  cells[3][1] = 1;
  keep_running_totals();
  if (totals[0] != 0 || totals[1] != steps) return 1;
  note_callers(size * 8, size * 8, cells[0], totals, callers);
  return callers[0] == caller ? 0 : 2;
}
