#include "try.h"

#include <stdlib.h>
#include <string.h>

#include "include/crypto_declassify.h"

enum { MARGIN = 65, NO_OVERLAP = -1 }; /* the margin puts each buffer one byte past a 64-byte boundary */

void crypto_declassify(const void *bytes, unsigned long long length) { (void)bytes, (void)length; }

/* A buffer with a margin on each side, and a copy of all three from before the call. */
struct guarded {
    uint8_t *block, *before;
    size_t size;
};

static uint8_t *allocate(size_t size) {
    void *block;
    if (posix_memalign(&block, 64, size + 1)) fail("out of memory");
    return block;
}

/* Whatever the contents do not cover is garbage, different on every call. */
static struct guarded guard(size_t room, const struct argument *contents) {
    static uint64_t garbage;
    size_t size = MARGIN + room + MARGIN;
    struct guarded buffer = {allocate(size), allocate(size), size};
    for (size_t i = 0; i < size; i++) buffer.block[i] = (uint8_t)((garbage = garbage * 6364136223846793005u + 1) >> 56);
    if (contents && contents->length) memcpy(buffer.block + MARGIN, contents->bytes, contents->length);
    memcpy(buffer.before, buffer.block, size);
    return buffer;
}

/* Frees the buffer. Only its first `writable` bytes may have changed. */
static void release(struct guarded buffer, size_t writable, const char *function, const char *argument) {
    for (size_t i = 0; i < buffer.size; i++) {
        if (buffer.block[i] == buffer.before[i] || (i >= MARGIN && i < MARGIN + writable)) continue;
        const char *where = i < MARGIN ? "before" : i < buffer.size - MARGIN && !writable ? "to its input" : "after";
        fail("%s writes %s %s", function, where, argument);
    }
    free(buffer.block);
    free(buffer.before);
}

/* If `overlap` numbers an input, that input lies in the first output's buffer. */
static int invoke(struct call *call, int overlap) {
    struct guarded outputs[2], inputs[2];
    uint8_t *out[2], *in[2];
    for (int k = 0; k < 2; k++) {
        const struct argument *contents = k == 0 && overlap != NO_OVERLAP ? &call->in[overlap] : NULL;
        size_t room = contents && contents->length > call->out[k].length ? contents->length : call->out[k].length;
        outputs[k] = guard(room, contents);
        inputs[k] = guard(call->in[k].length, &call->in[k]);
        out[k] = outputs[k].block + MARGIN;
        in[k] = k == overlap ? out[0] : inputs[k].block + MARGIN;
    }

    unsigned long long length = call->out[0].length;
    int status = call->run(out, in, &length);
    for (int k = 0; k < 2; k++) {
        if (call->out[k].length) memcpy(call->out[k].bytes, out[k], call->out[k].length);
        release(outputs[k], call->out[k].length, call->name, call->out[k].name);
        release(inputs[k], 0, call->name, call->in[k].name);
    }
    if (status) return status;
    if (length > call->out[0].length) fail("%s gives too great a length for %s", call->name, call->out[0].name);
    call->out[0].length = length;
    return 0;
}

int attempt(struct call *call) { return invoke(call, NO_OVERLAP); }

void require(struct call *call) {
    struct call original = *call;
    if (attempt(call)) fail("%s returns nonzero", call->name);
    if (!call->deterministic) return;

    const struct argument *first = &call->out[0];
    original.out[0].bytes = allocate(original.out[0].length);
    for (int overlap = NO_OVERLAP; overlap < 2 && (overlap == NO_OVERLAP || call->in[overlap].name); overlap++) {
        struct call again = original;
        if (!invoke(&again, overlap) && again.out[0].length == first->length &&
            !memcmp(again.out[0].bytes, first->bytes, first->length))
            continue;
        if (overlap == NO_OVERLAP) fail("%s gives another result when repeated", call->name);
        fail("%s gives another result when %s overlaps %s", call->name, first->name, call->in[overlap].name);
    }
    free(original.out[0].bytes);
}

void check(void) {
    for (int big = 0; big < 2; big++) {
        restart_streams();
        exercise(big);
        print_checksum();
    }
}
