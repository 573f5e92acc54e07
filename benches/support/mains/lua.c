// Runs a script of calls, tables and strings, which checks its own results.
void *luaL_newstate(void);
void luaL_openlibs(void *);
int luaL_loadstring(void *, const char *);
int lua_pcallk(void *, int, int, int, long, void *);

static const char script[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "assert(fib(30) == 832040)\n"
    "local words = {}\n"
    "for i = 1, 100000 do words[i] = ('%x'):format(i * 7919 % 100003) end\n"
    "table.sort(words)\n"
    "assert(select(2, table.concat(words, ' '):gsub('%x+', string.upper)) == #words)\n";

int main(void) {
  void *state = luaL_newstate();
  luaL_openlibs(state);
  return luaL_loadstring(state, script) || lua_pcallk(state, 0, 0, 0, 0, 0);
}
