/* What driver.c needs from the file that it is linked with, and the one thing that it offers. */
#ifndef DRIVER_H
#define DRIVER_H

enum { MAX_SAMPLES = 64 };

struct timed {
    const char *name;
    void (*run)(int sample);
    int samples;
    int divisor; /* how many calls or elements one sample covers */
};

void check(void);   /* prints the evidence that the caller compares, or calls fail */
void prepare(void); /* makes the inputs for timing */
extern const struct timed timed[]; /* ends with a null name */

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#endif
