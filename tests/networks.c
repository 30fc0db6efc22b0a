#include "tests/networks.h"

#include "emit/destination.h"
#include "measure/compiler.h"
#include "model/code.h"
#include "templates/default.h"
#include "tests/suite.h"

#include <dlfcn.h>

struct test_networks {
    at_destination *there;
    at_scratch *scratch;
    GPtrArray *networks;
    GString *source;
    void *library;
};

test_networks *networks_new(const char *target, const char *cc, int threads) {
    const char *flags =
        *target == 'c' ? "-std=c99 -pedantic -Wall -Wextra -Werror" : "-Wall -Wextra -Werror";
    test_networks *all = g_new(test_networks, 1);
    *all = (test_networks){
        at_destination_new(&(at_destination_options){target, .cc = cc, flags, .threads = threads},
                           NULL, NULL),
        at_scratch_new(NULL), g_ptr_array_new_with_free_func((GDestroyNotify)at_network_free),
        g_string_new(NULL)};
    return all;
}

void networks_free(test_networks *all) {
    g_string_free(all->source, TRUE);
    g_ptr_array_unref(all->networks);
    at_scratch_free(all->scratch);
    at_destination_free(all->there);
    g_free(all);
}

guint networks_add(test_networks *all, at_network *n) {
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func((GDestroyNotify)at_problem_free),
                         configs = g_ptr_array_new_with_free_func(g_free);
    g_autofree at_kernel *kernels = g_new(at_kernel, n->workloads->len + 1);
    for (guint i = 0; i < n->workloads->len; i++) {
        at_problem *problem =
            at_problem_new(g_ptr_array_index(n->workloads, i), &all->there->setting, NULL);
        g_ptr_array_add(problems, problem);
        g_ptr_array_add(configs, at_spaces_default(problem->spaces, NULL));
        kernels[i] = (at_kernel){NULL, problem, g_ptr_array_index(configs, i), AT_DEFAULT};
    }
    g_autoptr(GError) error = NULL;
    at_network_code code = {n, format("net%u", all->networks->len), &all->there->setting, kernels};
    g_autofree char *source = at_network_source(&code, all->scratch, TRUE, &error);
    g_assert_no_error(error);
    g_string_append(all->source, source);
    g_ptr_array_add(all->networks, n);
    return all->networks->len - 1;
}

static void *symbol(test_networks *all, const char *name) {
    static int libraries;
    if (!all->library) {
        g_autofree char *flags = at_compiler_flags(&all->there->setting);
        const char *path = format("./networks%d.so", libraries++);
        write_file("networks.c", all->source->str);
        succeed("%s -shared -fPIC networks.c -Wl,-z,defs -o %s %s", all->there->cc, path, flags);
        all->library = dlopen(path, RTLD_NOW);
        g_assert_nonnull(all->library);
    }
    return dlsym(all->library, name);
}

static const void *random_values(const at_network *n, const at_store *store, GRand *rand) {
    void *values = at_graph_allocate(n->graph, store->count, at_types[store->type].bytes);
    for (gint64 i = 0; i < store->count; i++)
        at_element_set(store->type, values, i,
                       at_type_is_whole(store->type) ? g_rand_int_range(rand, 0, 128)
                                                     : g_rand_double_range(rand, -1, 1));
    return values;
}

const at_tensor *networks_run(test_networks *all, guint number) {
    const at_network *n = g_ptr_array_index(all->networks, number);
    size_t (*workspace_size)(void) = symbol(all, format("net%u_workspace_size", number));
    void (*call)(const void *const *, void *const *, void *) = symbol(all, format("net%u", number));
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    const void **inputs = at_graph_allocate(n->graph, n->inputs->len, sizeof *inputs);
    void **outputs = at_graph_allocate(n->graph, n->outputs->len, sizeof *outputs);
    at_tensor *results = at_graph_allocate(n->graph, n->outputs->len, sizeof *results);
    for (guint i = 0; i < n->inputs->len; i++) {
        const at_store *store = at_port_of(n->inputs, i)->tensor.store;
        inputs[i] = store->values ? store->values : random_values(n, store, rand);
    }
    for (guint i = 0; i < n->outputs->len; i++) {
        const at_tensor *t = &at_port_of(n->outputs, i)->tensor;
        outputs[i] =
            memset(at_graph_allocate(n->graph, at_tensor_bytes(t), 1), 0xFF, at_tensor_bytes(t));
        results[i] = at_tensor_constant(n->graph, t->store->type, t, outputs[i]);
    }
    size_t size = workspace_size(), padded = at_network_align((gint64)size + 64);
    g_autofree unsigned char *workspace = memset(aligned_alloc(64, padded), 0xFF, padded);
    call(inputs, outputs, workspace);
    for (size_t i = size; i < padded; i++)
        g_assert_cmpint(workspace[i], ==, 0xFF);
    return results;
}

double tensor_error(const at_tensor *found, const at_tensor *expected) {
    double largest = 0, difference = 0;
    if (!at_same_extents(found, expected) || found->store->type != expected->store->type)
        return INFINITY;
    for (gint64 i = 0; i < at_tensor_count(expected); i++) {
        double x = at_tensor_get(found, i), y = at_tensor_get(expected, i);
        largest = isfinite(y) ? fmax(largest, fabs(y)) : largest;
        if (x != y && !(isnan(x) && isnan(y)))
            difference = isnan(x - y) ? INFINITY : fmax(difference, fabs(x - y));
    }
    return difference > 0 ? difference / largest : 0;
}
