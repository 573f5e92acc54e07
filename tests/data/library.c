// Uses what `backedge run` models of the C library, and the kinds of code that clang writes. LLVM must print the same.
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct big { long a, b, c; };
struct bits { unsigned low : 3; signed high : 9; char after; };
typedef int lanes __attribute__((vector_size(16)));
static volatile int three = 3;
static volatile double half = 0.5;

static double total(int count, ...) {
  va_list list, again;
  va_start(list, count);
  va_copy(again, list);
  double sum = va_arg(again, int);
  while (count--) sum += va_arg(list, int) * va_arg(list, double);
  sum += va_arg(list, struct big).c;
  va_end(again);
  va_end(list);
  return sum;
}

static void say(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
}

__attribute__((constructor)) static void first(void) { puts("first"); }
__attribute__((noinline)) static long spoil(struct big copy) { return copy.a += copy.c; }

static void formats(void) {
  printf("[%5d|%-5d|%05d|%+d|% d|%.3d|%.0d|%hhd|%hu|%lld|%zu]\n", 42, 42, -42, 42, 42, 7, 0, 300, -1, -1ll << 40, sizeof(long));
  printf("[%#x|%#X|%#o|%#o|%8.3x|%*d|%*d|%c|%3s|%.2s|%%]\n", 255, 255, 8, 0, 10, 4, 1, -4, 1, 'c', "a", "abc");
  const double numbers[] = {0, -0.0, 0.5, 2.5, 1e-5, 123456789.125, 1e100, 99999.95, INFINITY};
  for (int i = 0; i < 9; i++) {
    double x = numbers[i];
    printf("%f %.0f %#.0f %e %.2E %g %.3g %#g %010.2f %Lf\n", x, x, x, x, x, x, x, x, x, (long double)x);
  }
  char small[4];
  int wanted = snprintf(small, sizeof small, "%d", 12345 * three);
  say("%d %s %.1f\n", wanted, small, total(2, 1, 2.0, 3, 4.0, (struct big){1, 2, 3}));
}

// Optimized, this reads a table of relative addresses.
__attribute__((noinline)) static const char *name_of(int digit) {
  switch (digit) {
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  case 4: return "four";
  default: return "many";
  }
}

// None of these reads past what it looks for.
static void prefixes(void) {
  char open[16];
  memcpy(open, " -12e+1,ab;", 8 + three);
  printf("%ld %g %d %d %d %zu %zu\n", strtol(open, 0, 10), strtod(open, 0), *strchr(open, 'a'), strstr(open, "ab")[2],
         *strpbrk(open, ";b"), strspn(open, "- 12"), strcspn(open, ";,"));
  const char *name = name_of(three);
  printf("%s %d %d %d %s\n", name, !strpbrk(name, "xy"), !strstr(name, "eee"), *strchr(name, three - 3), strstr(name, name + 5));
}

static void strings(void) {
  char text[32], *end;
  strncat(strcat(strcpy(text, "loop"), " latch"), " header", three);
  char *copy = realloc(strdup(text), 100);
  printf("%s %s %s %s %zu %zu\n", copy, strchr(text, 'p'), strrchr(text, 'l'), strstr(text, "tch"), strspn(text, "lo"), strlen(copy));
  printf("%d %d %d\n", strcmp(text, "loop") > 0, strncmp(text, "loot", three), memcmp(text, "lz", 2) < 0);
  free(copy);
  long number = strtol(" -0x1fz", &end, 0), huge = strtol("99999999999999999999", 0, 10);
  fprintf(stdout, "%ld %s %ld %d %d\n", number, end, huge, errno == ERANGE, atoi("12a"));
}

static void arithmetic(void) {
  printf("%.9f %.9f %g %g %g %ld %g\n", sin(half), pow(half, 1.5), sqrtf(half), fmod(7, half * 3), floor(-half), lround(half), ldexp(half, three));
  for (double number = three * 0x1p-1074; number < 0x1p300; number *= 0x1p450) {
    int exponent;
    double fraction = frexp(-number, &exponent);
    printf("%g %d\n", fraction, exponent);
  }
  unsigned __int128 wide = ((unsigned __int128)three << 100) / 7;
  unsigned _BitInt(200) wider = ((unsigned _BitInt(200))three << 190) / 11;
  int product, overflows = __builtin_mul_overflow(three, 1 << 30, &product);
  printf("%llx %llx %d %d %d\n", (long long)(wide >> 64), (long long)(wider >> 140), overflows, product, __builtin_popcount(three));
  lanes v = {1, 2, three, 4};
  v = __builtin_shufflevector(v, v * v, 7, 0, 6, 1) + (v > 2);
  struct bits packed;
  packed.high = -three;
  struct big value = {1, 2, three};
  atomic_int counter = 1;
  int expected = 4;
  atomic_fetch_add(&counter, three);
  int swapped = atomic_compare_exchange_strong(&counter, &expected, 9);
  printf("%d %d %d %ld %ld %d %d\n", v[0], v[2], packed.high, spoil(value), value.a, swapped, counter);
}

static int by_tens(const void *a, const void *b) {
  printf("%d?%d ", *(const int *)a, *(const int *)b);
  return *(const int *)a / 10 - *(const int *)b / 10;
}

static void everyday(void) {
  int numbers[11], key = 30 + three;
  printf("%d ", rand());
  for (int i = 0; i < 11; i++) {
    if (i % 4 == 0) srand(i * 1000000007u);
    numbers[i] = rand() % 50;
  }
  qsort(numbers, 11, sizeof key, by_tens);
  int *found = bsearch(&key, numbers, 11, sizeof key, by_tens);
  printf("\n%d %d %d\n", numbers[0], numbers[10], found ? *found : -1);
  for (int c = -three + 2; c < 256; c++)
    printf("%x %d %d %d,", isupper(c) | islower(c) | isalpha(c) | isdigit(c) | isxdigit(c) | isspace(c) | isprint(c) |
           isgraph(c) | isblank(c) | iscntrl(c) | ispunct(c) | isalnum(c), !(ispunct)(c), toupper(c), (tolower)(c));
  char words[] = ", -1.5e3x,,.25 7e+ No . 0e9", *end;
  for (char *word = strtok(words, ", "); word; word = strtok(NULL, ", ")) {
    double value = strtod(word, &end);
    printf("%g '%s' %d %s\n", value, end, strcasecmp(word, "nO") == 0, strndup(word, 2));
  }
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  everyday();
  formats();
  strings();
  prefixes();
  arithmetic();
  static void *const labels[] = {&&even, &&odd};
  for (int size = 1; size <= three; size++) {
    char row[size];
    memset(row, '0' + size, size);
    fwrite(row, 1, size, stdout);
    goto *labels[size % 2];
  even:
    putchar('e');
  odd:
    putchar('\n');
  }
  return three;
}
