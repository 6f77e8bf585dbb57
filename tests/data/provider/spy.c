// Linked into the provider with --wrap: appends the name of each library call to the file $SPY_LOG.
// FUNCTIONS is a list of SPY(name).

#include <stdio.h>
#include <stdlib.h>

static void note(const char *name)
{
    FILE *log = getenv("SPY_LOG") ? fopen(getenv("SPY_LOG"), "a") : NULL;

    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
}

// Each takes at most six arguments, all in general registers.
#define SPY(name) \
    int __real_limbsmith_##name(long, long, long, long, long, long); \
    int __wrap_limbsmith_##name(long a, long b, long c, long d, long e, long f) \
    { \
        note(#name); \
        return __real_limbsmith_##name(a, b, c, d, e, f); \
    }

FUNCTIONS
