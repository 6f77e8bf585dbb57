/* The three deterministic streams behind SUPERCOP's checksums: test data, randombytes and the absorbed results. */
#ifndef STREAMS_H
#define STREAMS_H
#include <stddef.h>
#include <stdint.h>

#include "include/randombytes.h"

void restart_streams(void);
void test_data(uint8_t *out, size_t length);
uint64_t draw(void);
void absorb(const uint8_t *string, size_t length);
void print_checksum(void);

#endif
