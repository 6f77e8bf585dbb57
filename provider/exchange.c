// Key exchange. Stock's context needs twins, so it is made only when we cannot go on alone.

#include "provider.h"

#define STOCK_EXCHANGE(...) STOCK(KEYEXCH, keyexch, __VA_ARGS__)

struct exchange {
    enum type type;
    struct key *key, *peer;
    void *stock;
    bool delegated;
};

static void *new(enum type type)
{
    struct exchange *e = OPENSSL_zalloc(sizeof *e);

    if (e)
        e->type = type;
    return e;
}

static void clear(struct exchange *e)
{
    if (e->stock)
        STOCK_EXCHANGE(e->type, FREECTX, freectx)(e->stock);
    key_free(e->key);
    key_free(e->peer);
    *e = (struct exchange){.type = e->type};
}

static void release(struct exchange *e)
{
    clear(e);
    OPENSSL_free(e);
}

static void *duplicate(const struct exchange *e)
{
    struct exchange *copy = new(e->type);

    if (!copy || (e->stock && !(copy->stock = STOCK_EXCHANGE(e->type, DUPCTX, dupctx)(e->stock)))) {
        OPENSSL_free(copy);
        return NULL;
    }
    *copy = (struct exchange){e->type, key_share(e->key), key_share(e->peer), copy->stock, e->delegated};
    return copy;
}

static bool show_peer(enum type type, void *stock, struct key *peer)
{
    return key_twin(peer) && STOCK_EXCHANGE(type, SET_PEER, set_peer)(stock, peer->twin) > 0;
}

// Stock's context, brought to the state of ours. NULL on failure.
static void *stock_of(struct exchange *e)
{
    void *stock;

    if (e->stock || !e->key || !key_twin(e->key) || !(stock = STOCK_EXCHANGE(e->type, NEWCTX, newctx)(stock_context)))
        return e->stock;
    if (STOCK_EXCHANGE(e->type, INIT, init)(stock, e->key->twin, NULL) > 0
        && (!e->peer || show_peer(e->type, stock, e->peer)))
        return e->stock = stock;
    STOCK_EXCHANGE(e->type, FREECTX, freectx)(stock);
    return NULL;
}

static bool is_ours(const struct exchange *e, const struct key *peer)
{
    return !e->delegated && e->key && peer && e->key->own.has_secret && peer->own.has_public
        && e->key->own.curve == peer->own.curve;
}

// Parameters choose a key derivation function or the cofactor mode.
static int set_params(struct exchange *e, const OSSL_PARAM params[])
{
    if (!params || !params->key || !STOCK_EXCHANGE(e->type, SET_CTX_PARAMS, set_ctx_params))
        return 1;
    e->delegated = true;
    return stock_of(e) ? STOCK_EXCHANGE(e->type, SET_CTX_PARAMS, set_ctx_params)(e->stock, params) : 0;
}

static int get_params(struct exchange *e, OSSL_PARAM params[])
{
    return stock_of(e) ? STOCK_EXCHANGE(e->type, GET_CTX_PARAMS, get_ctx_params)(e->stock, params) : 0;
}

static int init(struct exchange *e, struct key *key, const OSSL_PARAM params[])
{
    key_share(key);
    clear(e);
    e->key = key;
    return key && set_params(e, params);
}

static int set_peer(struct exchange *e, struct key *peer)
{
    if (!peer || ((e->stock || !is_ours(e, peer)) && !(stock_of(e) && show_peer(e->type, e->stock, peer))))
        return 0;
    key_share(peer);
    key_free(e->peer);
    e->peer = peer;
    return 1;
}

static int derive(struct exchange *e, uint8_t *out, size_t *length, size_t room)
{
    const struct curve *c = is_ours(e, e->peer) ? e->key->own.curve : NULL;

    // ECDH cuts the secret to a short buffer, and X25519 refuses one.
    if (!c || (out && room < c->secret_size))
        return stock_of(e) ? STOCK_EXCHANGE(e->type, DERIVE, derive)(e->stock, out, length, room) : 0;
    if (out && c->shared(out, e->key->own.secret, e->peer->own.public))
        return FAIL(FAILED_DURING_DERIVATION);
    *length = c->secret_size;
    return 1;
}

const OSSL_DISPATCH exchange_functions[] = {
    FUNCTION(KEYEXCH_FREECTX, release),
    FUNCTION(KEYEXCH_DUPCTX, duplicate),
    FUNCTION(KEYEXCH_INIT, init),
    FUNCTION(KEYEXCH_SET_PEER, set_peer),
    FUNCTION(KEYEXCH_DERIVE, derive),
    FUNCTION(KEYEXCH_SET_CTX_PARAMS, set_params),
    FUNCTION(KEYEXCH_GET_CTX_PARAMS, get_params),
    {0},
};

#define DEFINE(T, ...) \
    static void *new_##T(UNUSED void *context) { return new(TYPE_##T); } \
    static const OSSL_PARAM *settable_##T(struct exchange *e, void *context) \
    { return STOCK_EXCHANGE(TYPE_##T, SETTABLE_CTX_PARAMS, settable_ctx_params)(e ? e->stock : NULL, context); } \
    static const OSSL_PARAM *gettable_##T(struct exchange *e, void *context) \
    { return STOCK_EXCHANGE(TYPE_##T, GETTABLE_CTX_PARAMS, gettable_ctx_params)(e ? e->stock : NULL, context); }
#define LIST(T, ...) \
    {FUNCTION(KEYEXCH_NEWCTX, new_##T), FUNCTION(KEYEXCH_SETTABLE_CTX_PARAMS, settable_##T), \
     FUNCTION(KEYEXCH_GETTABLE_CTX_PARAMS, gettable_##T)},
TYPES(DEFINE)
const OSSL_DISPATCH exchange_typed[][4] = {TYPES(LIST)};
