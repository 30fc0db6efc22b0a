/* The runner sees one input and one output. Each holds the network's, aligned, and the output ends
 * with the time of each step. */
#include "model/race.h"

#include "measure/rounds.h"
#include "measure/runner/abi.h"
#include "templates/embedded.h"
#include "templates/error.h"

#include <math.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 101, WORD = sizeof(guint64) };

/* In a lab. Packing may make weights four times as large. */
enum {
    MOST_REMOTE_WEIGHTS = 15 << 20,
    MOST_REMOTE_INPUTS = 64 << 20,
    MOST_REMOTE_RESULTS = 512 << 10
};

/* For a device that does only so many operations a second. */
static const double least_timeout = 20, slowest_speed = 1e7;

static const char entry_name[] = "at_network";

static gint64 port_offset(const GArray *ports, guint index) {
    gint64 offset = 0;
    for (guint i = 0; i < index; i++)
        offset += at_network_align(at_tensor_bytes(&at_port_of(ports, i)->tensor));
    return offset;
}

static gint64 input_bytes(const at_network *n) {
    return MAX(port_offset(n->inputs, n->inputs->len), AT_NETWORK_ALIGNMENT);
}

static gint64 result_bytes(const at_network *n) {
    return port_offset(n->outputs, n->outputs->len) +
           at_network_align((gint64)(n->steps->len + 1) * WORD);
}

gboolean at_network_fits_site(const at_network *n, const at_site *site) {
    return !at_site_is_remote(site) ||
           (n->weight_bytes + n->constant_bytes <= MOST_REMOTE_WEIGHTS &&
            input_bytes(n) <= MOST_REMOTE_INPUTS && result_bytes(n) <= MOST_REMOTE_RESULTS);
}

const void *at_entry_output(const at_entry *entry, const at_network *n, guint index) {
    return (const char *)g_bytes_get_data(entry->results, NULL) + port_offset(n->outputs, index);
}

void at_entry_clear(at_entry *entry) {
    g_clear_pointer(&entry->library, g_bytes_unref);
    g_clear_pointer(&entry->results, g_bytes_unref);
    g_clear_pointer(&entry->step_costs, g_free);
}

static GBytes *gather_inputs(const at_network *n) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    char *all = g_malloc0(input_bytes(n)), *to = all;
    for (guint i = 0; i < n->inputs->len; i++) {
        const at_tensor *t = &at_port_of(n->inputs, i)->tensor;
        at_type type = t->store->type;
        if (t->store->values)
            memcpy(to, t->store->values, at_tensor_bytes(t));
        for (gint64 e = 0; !t->store->values && e < t->store->count; e++)
            at_element_set(type, to, e,
                           at_type_is_whole(type) ? g_rand_int_range(rand, 0, INT8_MAX)
                                                  : g_rand_double(rand));
        to += at_network_align(at_tensor_bytes(t));
    }
    return g_bytes_new_take(all, input_bytes(n));
}

static char *harness_source(const at_network *n) {
    return g_strdup_printf("%sconst struct at_harness at_harness = {2, {\n"
                           "{\"the inputs\", %d, %d, {%" G_GINT64_FORMAT "}, 0, 0, 1},\n"
                           "{\"the outputs\", %d, %d, {%" G_GINT64_FORMAT
                           "}, 0, 0, 0}}, 0, 0, 0, 0};\n",
                           at_embedded_text("abi.h"), AT_U64, AT_USE_INPUT, input_bytes(n) / WORD,
                           AT_U64, AT_USE_OUTPUT, result_bytes(n) / WORD);
}

static void write_pointers(const GArray *ports, int argument, GString *out) {
    for (gint64 i = 0, offset = 0; i <= ports->len; i++) {
        g_string_append_printf(out, "(char *)a[%d] + %" G_GINT64_FORMAT ",", argument, offset);
        offset +=
            i < ports->len ? at_network_align(at_tensor_bytes(&at_port_of(ports, i)->tensor)) : 0;
    }
}

static char *entry_source(const at_station *station, const at_network *n, const at_entry *entry,
                          GError **error) {
    at_network_code code = {n, entry_name, &station->setting, entry->kernels, "at_mark"};
    g_autofree char *network = at_network_source(&code, station->scratch, FALSE, error);
    if (!network)
        return NULL;
    GString *out = g_string_new(at_embedded_text("abi.h"));
    g_string_append_printf(out,
                           "static double (*at_clock)(void), *at_times;\n"
                           "static void at_mark(int step) { at_times[step + 1] = at_clock(); }\n%s"
                           "static void at_call(void *const *a, void *workspace) {\n"
                           "const void *inputs[] = {",
                           network);
    write_pointers(n->inputs, 0, out);
    write_pointers(n->outputs, 1, g_string_append(out, "};\nvoid *outputs[] = {"));
    g_string_append_printf(
        out,
        "};\nat_times = outputs[%u];\nat_mark(-1);\n%s(inputs, outputs, workspace);\n}\n"
        "const struct at_variant at_entry = {0, 0, %s_workspace_size, 0, 0, "
        "at_call, 0, &at_clock};\n",
        n->outputs->len, entry_name, entry_name);
    return g_string_free(out, FALSE);
}

static gboolean take_library(at_station *station, at_build *build, GBytes **library,
                             GError **error) {
    if (!at_builder_finish(station->builder, build, error))
        return FALSE;
    build->users--;
    *library = build->library ? g_bytes_ref(build->library) : NULL;
    return *library || at_fail(error, "the network does not compile: %s", build->failure);
}

static gboolean build_all(at_station *station, const at_network *n, at_entry *const *entries,
                          guint count, GBytes **harness, GError **error) {
    const at_build_manner manner = AT_BUILD_ALONE | AT_BUILD_FRESH;
    g_autofree at_build **builds = g_new0(at_build *, count);
    g_autofree char *plain = harness_source(n);
    for (guint i = 0; i < count; i++) {
        g_autofree char *source =
            entries[i]->library ? NULL : entry_source(station, n, entries[i], error);
        if (!source && !entries[i]->library)
            return FALSE;
        builds[i] = source ? at_builder_request(station->builder, source, manner) : NULL;
        if (!at_builder_advance(station->builder, error))
            return FALSE;
    }
    gboolean is_built =
        take_library(station, at_builder_request(station->builder, plain, manner), harness, error);
    for (guint i = 0; is_built && i < count; i++)
        is_built = !builds[i] || take_library(station, builds[i], &entries[i]->library, error);
    at_builder_sweep(station->builder);
    return is_built;
}

/* `samples` is [the whole, then each step][round]. */
static gboolean run_once(at_station *station, const at_subject *subject, const at_network *n,
                         at_entry *entry, double *samples, GError **error) {
    g_autoptr(at_errand) errand = at_errand_new(subject, NAN);
    at_errand_add(errand, entry->library, "at_entry", NULL, FALSE);
    if (!at_station_run(station, errand, error))
        return FALSE;
    at_entrant *ran = at_errand_entrant(errand, 0);
    if (ran->result->status != AT_OK)
        return at_fail(error, "the network ended in %s: %s", at_status_name(ran->result->status),
                       ran->result->message);
    if (!ran->outputs || (gint64)g_bytes_get_size(ran->outputs) != result_bytes(n))
        return at_fail(error, "the network's results did not come back");
    g_bytes_unref(entry->results);
    entry->results = g_steal_pointer(&ran->outputs);
    const double *times = at_entry_output(entry, n, n->outputs->len);
    *samples = ran->result->cost;
    for (gsize step = 0; step < n->steps->len; step++)
        samples[(step + 1) * MOST_ROUNDS] = times[step + 1] - times[step];
    return TRUE;
}

static double timeout_for(const at_network *n) {
    double operations = 0;
    for (guint i = 0; i < n->steps->len; i++) {
        const at_step *step = g_ptr_array_index(n->steps, i);
        operations +=
            step->layer
                ? at_signature_flops(&step->layer->workload->signature)
                : (double)(at_tensor_count(&step->output) + at_tensor_count(step->operands));
    }
    return least_timeout + operations / slowest_speed;
}

gboolean at_network_race(at_station *station, const at_network *n, at_entry *const *entries,
                         guint count, double seconds, GError **error) {
    g_auto(at_subject) subject = at_station_subject(station);
    if (input_bytes(n) + result_bytes(n) > G_MAXINT32)
        return at_refuse(error, "the inputs and outputs of a run may have 2 GiB in all");
    subject.cold = FALSE;
    subject.returns_outputs = TRUE;
    subject.timeout = timeout_for(n);
    subject.bytes = (double)(input_bytes(n) + result_bytes(n));
    subject.inputs = gather_inputs(n);
    if (!build_all(station, n, entries, count, &subject.harness, error))
        return FALSE;
    gsize row = (gsize)(n->steps->len + 1) * MOST_ROUNDS, rounds = 0;
    g_autofree double *samples = g_new(double, row *count);
    /* A board counts exactly. */
    gsize most =
        at_is_bare_metal(station->setting.target.platform) || seconds == 0 ? 1 : MOST_ROUNDS;
    for (double start = at_seconds();
         rounds < most && (rounds < LEAST_ROUNDS || at_seconds() - start < seconds); rounds++)
        for (guint i = 0; i < count; i++)
            if (!run_once(station, &subject, n, entries[i], samples + i * row + rounds, error))
                return FALSE;
    station->options.site->rest(station->options.site);
    g_autofree double *medians = g_new(double, count);
    at_rounds_judge(samples, row, count, rounds, medians);
    for (guint i = 0; i < count; i++) {
        entries[i]->cost = medians[i];
        entries[i]->step_costs = g_renew(double, entries[i]->step_costs, n->steps->len + 1);
    }
    for (gsize step = 0; step < n->steps->len; step++) {
        at_rounds_judge(samples + (step + 1) * MOST_ROUNDS, row, count, rounds, medians);
        for (guint i = 0; i < count; i++)
            entries[i]->step_costs[step] = medians[i];
    }
    return TRUE;
}
