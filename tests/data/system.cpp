// What a program gets from its system. It exits with 0 only if all of it is as it should be.
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <time.h>

#include <iostream>
#include <stdexcept>

struct Noisy {
  const char *name;
  ~Noisy() { printf("~%s\n", name); }
};
struct First { int first = 1; };
struct Second { int second = 2; };
struct Both : First, Second { ~Both() { puts("~both"); } };

static Noisy global{"global"};
static jmp_buf buffer;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void fail(int how) {
  Noisy local{"local"};
  if (how == 0) throw 42;
  if (how == 1) throw Both();
  if (how == 2) throw std::range_error("far");
  throw "text";
}

static void pass_on(int how) {
  try { fail(how); } catch (double) { puts("wrong"); } catch (...) { throw; }
}

static void jump(int depth) { depth ? jump(depth - 1) : longjmp(buffer, 5); }

int main() {
  for (int how = 0; how < 4; how++) {
    try { pass_on(how); }
    catch (int number) { std::cout << "int " << number << "\n"; }
    catch (const Second &part) { printf("second %d\n", part.second); }
    catch (const std::exception &) { puts("standard"); }
    catch (const char *text) { puts(text); }
  }
  if (setjmp(buffer) == 0) jump(3);

  int count, sum = 0;
  double scale;
  char word[8], line[16];
  while (scanf("%d,", &count) == 1) sum += count;
  if (scanf("%7s %lf ", word, &scale) != 2 || ungetc(getchar(), stdin) == EOF || !fgets(line, sizeof line, stdin)) return 1;
  printf("%d %s %g %s", sum, word, scale, line);
  if (getchar() != EOF || !feof(stdin) || sscanf("ff", "%x", &count) != 1 || count != 255) return 2;

  timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (pthread_mutex_lock(&mutex) || !pthread_mutex_trylock(&mutex) || pthread_mutex_unlock(&mutex)) return 3;
  clock_gettime(CLOCK_MONOTONIC, &end);
  return time(nullptr) < 1000000000 || clock() < 0 || (end.tv_sec == start.tv_sec && end.tv_nsec < start.tv_nsec);
}
