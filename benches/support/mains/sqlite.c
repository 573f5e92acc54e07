// Fills a table, indexes it, and fails unless a join finds each row once.
#include <string.h>

int sqlite3_open(const char *, void **);
int sqlite3_exec(void *, const char *, int (*)(void *, int, char **, char **), void *, char **);

static const char script[] =
    "create table edges(source integer primary key, target, label);"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 100002)"
    "  insert into edges select i, i * 7919 % 100003, printf('edge %x', i % 977) from n;"
    "create index by_label on edges(label, target);"
    "select sum(n) from (select count(*) as n from edges a join edges b on b.source = a.target group by b.label);";

static int is_wrong(void *context, int count, char **cells, char **names) { return strcmp(cells[0], "100002"); }

int main(void) {
  void *database;
  return sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, is_wrong, 0, 0);
}
