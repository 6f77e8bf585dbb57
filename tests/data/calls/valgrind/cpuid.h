// Valgrind runs ADX instructions but hides the feature. This stands in for the compiler's header, and shows it.
#include_next <cpuid.h>

#undef __cpuid_count
#define __cpuid_count(leaf, subleaf, a, b, c, d)                                                 \
    do {                                                                                         \
        __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(leaf), "c"(subleaf)); \
        if ((leaf) == 7) (b) |= 1u << 19;                                                        \
    } while (0)
