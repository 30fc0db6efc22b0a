#include "model/plan.h"

/* A store that lives for more steps gets room of its own, which keeps planning linear. */
enum { LONGEST_SHARED_LIFE = 200, SMALL_ALIGNMENT = 8 };

typedef struct {
    at_store *store;
    gint64 bytes;
    guint first, last; /* steps */
} life;

static gint64 bytes_of(const at_store *store) {
    return store->count * (gint64)at_types[store->type].bytes;
}

static void place_constant(at_network *n, at_store *store) {
    gint64 bytes = bytes_of(store);
    store->place =
        bytes >= AT_NETWORK_ALIGNMENT ? at_network_align(n->constant_bytes) : n->constant_bytes;
    n->constant_bytes =
        store->place + (bytes + SMALL_ALIGNMENT - 1) / SMALL_ALIGNMENT * SMALL_ALIGNMENT;
    g_ptr_array_add(n->constants, store);
}

static GPtrArray *find_lives(at_network *n) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *lives = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < n->steps->len; i++) {
        const at_step *step = g_ptr_array_index(n->steps, i);
        for (int j = 0; j <= step->count; j++) {
            at_store *store = j < step->count ? step->operands[j].store : step->output.store;
            if (store && store->kind == AT_CONSTANT && g_hash_table_add(seen, store))
                place_constant(n, store);
            if (!store || store->kind != AT_TEMPORARY)
                continue;
            life *l = g_hash_table_lookup(seen, store);
            if (!l) {
                l = g_memdup2(&(life){store, at_network_align(bytes_of(store)), i}, sizeof *l);
                g_hash_table_insert(seen, store, l);
                g_ptr_array_add(lives, l);
            }
            l->last = i;
        }
    }
    return lives;
}

static int largest_first(gconstpointer a, gconstpointer b) {
    gint64 x = (*(life *const *)a)->bytes, y = (*(life *const *)b)->bytes;
    return (x < y) - (x > y);
}

static int lowest_first(gconstpointer a, gconstpointer b) {
    gint64 x = (*(life *const *)a)->store->place, y = (*(life *const *)b)->store->place;
    return (x > y) - (x < y);
}

/* `alive` has the lives that are placed, for each step. */
static gint64 lowest_gap(const life *l, GSList *const *alive) {
    g_autoptr(GPtrArray) neighbours = g_ptr_array_new();
    for (guint step = l->first; step <= l->last; step++)
        for (const GSList *link = alive[step]; link; link = link->next)
            if (step == l->first || ((life *)link->data)->first == step)
                g_ptr_array_add(neighbours, link->data);
    g_ptr_array_sort(neighbours, lowest_first);
    gint64 place = 0;
    for (guint i = 0; i < neighbours->len; i++) {
        const life *other = g_ptr_array_index(neighbours, i);
        if (other->store->place >= place + l->bytes)
            break;
        place = MAX(place, other->store->place + other->bytes);
    }
    return place;
}

void at_network_plan(at_network *n) {
    g_autoptr(GPtrArray) lives = find_lives(n), lasting = g_ptr_array_new();
    g_autofree GSList **alive = g_new0(GSList *, n->steps->len + 1);
    g_ptr_array_sort(lives, largest_first);
    for (guint i = 0; i < lives->len; i++) {
        life *l = g_ptr_array_index(lives, i);
        if (l->last - l->first > LONGEST_SHARED_LIFE) {
            g_ptr_array_add(lasting, l);
            continue;
        }
        l->store->place = lowest_gap(l, alive);
        n->tensor_bytes = MAX(n->tensor_bytes, l->store->place + l->bytes);
        for (guint step = l->first; step <= l->last; step++)
            alive[step] = g_slist_prepend(alive[step], l);
    }
    for (guint i = 0; i < lasting->len; i++) {
        life *l = g_ptr_array_index(lasting, i);
        l->store->place = n->tensor_bytes;
        n->tensor_bytes += l->bytes;
    }
    for (guint step = 0; step < n->steps->len; step++)
        g_slist_free(alive[step]);
}
