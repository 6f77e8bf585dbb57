// Makes each call of calls.h, at the level given if there is one. Prints the level, then the calls that went wrong.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if defined(VALGRIND)
#include <valgrind/memcheck.h>
#define SECRET(bytes, size) VALGRIND_MAKE_MEM_UNDEFINED(bytes, size)
#define PUBLIC(bytes, size) (leaky ? 0 : VALGRIND_MAKE_MEM_DEFINED(bytes, size))
static int leaky; // to show that secrets are followed to the outputs
#else
#define SECRET(bytes, size) (void)0
#define PUBLIC(bytes, size) (void)0
#endif

struct call {
    const char *name;
    int (*fails)(void);
};
#include "calls.h"
#define CALLS (sizeof calls / sizeof *calls)

static void make_calls(size_t first)
{
    for (size_t i = first; i < first + CALLS; i++)
        if (calls[i % CALLS].fails()) printf("%s is wrong\n", calls[i % CALLS].name);
}

#if defined(THREADS)
#include <pthread.h>
static pthread_barrier_t start;

static void *work(void *index)
{
    pthread_barrier_wait(&start);
    make_calls((size_t)index / 2 * CALLS / THREADS);
    return NULL;
}

// Nothing calls the library before the threads do.
int main(void)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&start, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)i)) return 2;
    pthread_barrier_wait(&start);
    if (API(set_target)(API(target)())) return 2;
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return puts(API(target)()) < 0;
}
#else
int main(int count, char **arguments)
{
#if defined(VALGRIND)
    if (!RUNNING_ON_VALGRIND) return 2;
    leaky = count > 2;
#endif
    if (count > 1 && API(set_target)(arguments[1])) return 2;
    puts(API(target)());
    make_calls(0);
    return 0;
}
#endif
