/* PROGRAM check: runs the tests.
 * PROGRAM time:  prints the counter's kind, then a line "name divisor sample..." for each function. */
#define _GNU_SOURCE
#include "driver.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    exit(111);
}

/* Every contestant gets the same core, since cores may differ in kind. */
static void pin_to_first_core(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return;
    int first = 0;
    while (!CPU_ISSET(first, &cores)) first++;
    CPU_ZERO(&cores);
    CPU_SET(first, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static volatile struct perf_event_mmap_page *core_counter;

static void open_core_counter(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE, .size = sizeof event,
                                    .config = PERF_COUNT_HW_CPU_CYCLES,
                                    .pinned = 1, .exclude_kernel = 1, .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (fd < 0) return;
    struct perf_event_mmap_page *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED && page->cap_user_rdpmc && page->index) core_counter = page;
}

/* The fences keep the timed code from overlapping the reading. */
static uint64_t now(void) {
    uint32_t low, high, version;
    uint64_t count;
    if (!core_counter) {
        __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
        return (uint64_t)high << 32 | low;
    }
    do { /* again, if the kernel moved the counter meanwhile */
        version = core_counter->lock;
        __asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(core_counter->index - 1) : "memory");
        int spare = 64 - core_counter->pmc_width;
        count = (uint64_t)(core_counter->offset + ((int64_t)(((uint64_t)high << 32 | low) << spare) >> spare));
    } while (version != core_counter->lock);
    return count;
}

/* As in SUPERCOP, samples are differences of consecutive readings, with no overhead subtracted. */
static void time_series(const struct timed *function) {
    uint64_t readings[MAX_SAMPLES + 1];
    readings[0] = now();
    for (int i = 0; i < function->samples; i++) {
        function->run(i);
        readings[i + 1] = now();
    }
    printf("%s %d", function->name, function->divisor);
    for (int i = 0; i < function->samples; i++) printf(" %llu", (unsigned long long)(readings[i + 1] - readings[i]));
    putchar('\n');
}

int main(int argc, char **argv) {
    const struct rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
    if (argc == 2 && !strcmp(argv[1], "check")) {
        setrlimit(RLIMIT_NOFILE, &none); /* SUPERCOP allows neither files nor processes */
        setrlimit(RLIMIT_NPROC, &none);
        check();
    } else if (argc == 2 && !strcmp(argv[1], "time")) {
        pin_to_first_core();
        open_core_counter();
        puts(core_counter ? "core" : "tsc");
        prepare();
        for (const struct timed *function = timed; function->name; function++) time_series(function);
    } else {
        fail("usage: %s check|time\n", argv[0]);
    }
    return 0;
}
