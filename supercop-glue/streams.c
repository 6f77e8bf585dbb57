/* Words are copied to and from bytes as they lie, since x86-64 is little-endian. */
#include "streams.h"

#include <stdio.h>
#include <string.h>

static const uint32_t SIGMA[4] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};

static struct {
    uint64_t requests;
    uint8_t checksum[32];
    uint8_t keystream[768]; /* the next key, then the output */
    size_t unread;
} state;

void restart_streams(void) { memset(&state, 0, sizeof state); }

static uint32_t rotate(uint32_t x, int bits) { return x << bits | x >> (32 - bits); }

/* Quarter-round i starts on the diagonal, and runs down its column or along its row. */
static void salsa_quarter(uint32_t x[16], int i, int odd_round) {
    static const int bits[4] = {7, 9, 13, 18};
    uint32_t *w[4];
    for (int k = 0; k < 4; k++) w[k] = odd_round ? &x[4 * i + (i + k) % 4] : &x[4 * ((i + k) % 4) + i];
    for (int k = 0; k < 4; k++) *w[(k + 1) % 4] ^= rotate(*w[k] + *w[(k + 3) % 4], bits[k]);
}

/* Quarter-round i starts in the top row, and runs down its column or its diagonal. */
static void chacha_quarter(uint32_t x[16], int i, int odd_round) {
    uint32_t *w[4];
    for (int k = 0; k < 4; k++) w[k] = &x[4 * k + (i + k * odd_round) % 4];
    *w[0] += *w[1], *w[3] = rotate(*w[3] ^ *w[0], 16);
    *w[2] += *w[3], *w[1] = rotate(*w[1] ^ *w[2], 12);
    *w[0] += *w[1], *w[3] = rotate(*w[3] ^ *w[0], 8);
    *w[2] += *w[3], *w[1] = rotate(*w[1] ^ *w[2], 7);
}

static void block(uint8_t *out, size_t length, const uint32_t start[16], void (*quarter)(uint32_t *, int, int)) {
    uint32_t x[16];
    memcpy(x, start, sizeof x);
    for (int round = 0; round < 20; round++)
        for (int i = 0; i < 4; i++) quarter(x, i, round % 2);
    for (int i = 0; i < 16; i++) x[i] += start[i];
    memcpy(out, x, length < sizeof x ? length : sizeof x);
}

static void salsa(uint8_t *out, size_t length, const void *key, const void *input) {
    uint32_t start[16] = {[0] = SIGMA[0], [5] = SIGMA[1], [10] = SIGMA[2], [15] = SIGMA[3]};
    memcpy(start + 1, key, 16);
    memcpy(start + 6, input, 16);
    memcpy(start + 11, (const uint8_t *)key + 16, 16);
    block(out, length, start, salsa_quarter);
}

void test_data(uint8_t *out, size_t length) {
    uint64_t input[2] = {state.requests++, 0};
    for (size_t done = 0; done < length; done += 64, input[1]++)
        salsa(out + done, length - done, "generate inputs for test vectors", input);
}

uint64_t draw(void) {
    uint64_t x;
    test_data((uint8_t *)&x, sizeof x);
    return x;
}

static void refill(void) {
    uint32_t start[16] = {SIGMA[0], SIGMA[1], SIGMA[2], SIGMA[3]};
    memcpy(start + 4, state.keystream, 32);
    for (size_t done = 0; done < sizeof state.keystream; done += 64, start[12]++)
        block(state.keystream + done, 64, start, chacha_quarter);
    state.unread = sizeof state.keystream - 32;
}

void randombytes(unsigned char *out, unsigned long long length) {
    while (length--) {
        if (!state.unread) refill();
        *out++ = state.keystream[sizeof state.keystream - state.unread--];
    }
}

void absorb(const uint8_t *string, size_t length) {
    uint8_t last[16] = {0};
    for (; length >= 16; string += 16, length -= 16) salsa(state.checksum, 32, state.checksum, string);
    memcpy(last, string, length);
    last[length] = 1;
    state.checksum[0] ^= 1;
    salsa(state.checksum, 32, state.checksum, last);
}

void print_checksum(void) {
    for (int i = 0; i < 32; i++) printf("%02x", state.checksum[i]);
    putchar('\n');
}
