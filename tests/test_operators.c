/* Operators against ONNX's own cases, and fused steps against separate ones. */
#include "model/operator.h"
#include "templates/builtin/step_formulas.c" // NOLINT(bugprone-suspicious-include)
#include "tests/networks.h"
#include "tests/onnx_writer.h"
#include "tests/suite.h"

#define CASES "/usr/share/libonnx-testdata/data"

static const char *data_file(const char *folder, const char *side, guint index) {
    const char *path = format("%s/test_data_set_0/%s_%u.pb", folder, side, index);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? path : NULL;
}

/* NULL if it is refused, which must then name one of its operators. */
static at_network *read_case(const char *folder, GHashTable *passed) {
    const char *files[16] = {0}, *path = format("%s/model.onnx", folder);
    for (guint i = 0; i < G_N_ELEMENTS(files) - 1; i++)
        files[i] = data_file(folder, "input", i);
    g_autoptr(at_onnx_file) file = at_onnx_open(path, &onnx__model__descriptor, NULL);
    const Onnx__Graph *graph = ((const Onnx__Model *)at_onnx_message(file))->graph;
    gboolean has_tensors = TRUE, is_named = FALSE;
    for (size_t i = 0; i < graph->n_inputs; i++)
        has_tensors &= graph->inputs[i]->type->tensor != NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(at_network) n = at_network_read(
        path, &(at_network_options){.files = has_tensors ? (char *const *)files : NULL}, &error);
    g_assert_no_error(error);
    for (size_t i = 0; i < graph->n_nodes; i++)
        if (n->unsupported)
            is_named |= strstr(n->unsupported, graph->nodes[i]->op_type) != NULL;
        else
            g_hash_table_add(passed, (gpointer)at_operator_find(graph->nodes[i]->op_type));
    if (!n->unsupported)
        return g_steal_pointer(&n);
    g_assert_true(is_named);
    return NULL;
}

static void check_case(const char *folder, const at_tensor *found) {
    at_graph *graph = at_graph_new(0);
    for (guint i = 0; data_file(folder, "output", i); i++) {
        g_autoptr(at_onnx_file) file =
            at_onnx_open(data_file(folder, "output", i), &onnx__tensor__descriptor, NULL);
        at_tensor expected = at_onnx_tensor(file, graph, at_onnx_message(file));
        double error = tensor_error(&found[i], &expected);
        if (error > (at_type_is_whole(expected.store->type) ? 0 : 1e-5))
            g_error("%s: output %u is off by %g", folder, i, error);
    }
    at_graph_free(graph);
}

/* The cases that are left out have files that do not fit their models, or are sequences. */
static void check_cases(const char *target, const char *cc) {
    if (lacks(CASES))
        return;
    g_autoptr(test_networks) all = networks_new(target, cc, 1);
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    g_auto(GStrv) folders = g_strsplit(
        g_strchomp(succeed("ls -d " CASES "/*/*/test_data_set_0 | sed 's|/test_data_set_0||' | "
                           "grep -Ev 'castlike.*BFLOAT16|sequence_map'")
                       ->out),
        "\n", -1);
    for (char **folder = folders; *folder; folder++) {
        at_network *n = read_case(*folder, passed);
        if (n) {
            networks_add(all, n);
            g_ptr_array_add(taken, *folder);
        }
    }
    for (guint i = 0; i < taken->len; i++)
        check_case(g_ptr_array_index(taken, i), networks_run(all, i));
    g_test_message("%u of %u cases ran, with %u operators", taken->len, g_strv_length(folders),
                   g_hash_table_size(passed));
    g_assert_cmpint(taken->len, >=, 400);
}

TEST(operators, onnx_cases_pass_or_are_refused_by_name) {
    check_cases("c", "gcc");
}

static double libm_softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double libm_mish(double x) {
    return x * tanh(libm_softplus(x));
}

static double libm_sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

TEST(operators, formulas_agree_with_libm_on_all_kinds_of_floats) {
    static const struct {
        float (*ours)(float);
        double (*theirs)(double);
    } pairs[] = {{exponential, exp},         {logarithm, log},        {square_root, sqrt},
                 {hyperbolic_tangent, tanh}, {error_function, erf},   {round_down, floor},
                 {round_up, ceil},           {sigmoid, libm_sigmoid}, {softplus, libm_softplus},
                 {mish, libm_mish}};
    static const float special[] = {0, -0.0F, 1, -1, INFINITY, -INFINITY, NAN, G_MAXFLOAT, 1e-45F};
    for (guint p = 0; p < G_N_ELEMENTS(pairs); p++)
        for (guint32 i = 0; i < 200000; i++) {
            float x = i < G_N_ELEMENTS(special) ? special[i] : from_bits((gint32)(i * 2654435761U));
            double found = pairs[p].ours(x), expected = (float)pairs[p].theirs(x);
            if (found != expected && !(isnan(found) && isnan(expected)) &&
                !(fabs(found - expected) <= 1e-5 * fabs(expected) + 1e-36))
                g_error("function %u of %a is %a, not %a", p, x, found, expected);
        }
    g_assert_cmpfloat_with_epsilon(power(-2, 3), -8, 1e-5);
    for (int i = -2000; i <= 2000; i++)
        g_assert_cmpfloat_with_epsilon(gelu((float)i / 128), i / 256.0 * erfc(-i / 128.0 / G_SQRT2),
                                       1e-6);
    g_assert_true(isnan(gelu(NAN)) && gelu(INFINITY) == INFINITY);
    g_assert_cmpfloat_with_epsilon(gelu_by_tanh(1), 0.8411920, 1e-6);
    g_assert_true(isnan(power(-2, 0.5F)) && power(0, 0) == 1 && power(0, 2) == 0);
}

/* Each takes @ to %, and keeps its extents of 2,6,6,6. Names that end in # are its own, and ^ is an
 * earlier value. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const pieces[] = {
    "random w# 6,6,3,3 -0.3 0.3\nrandom b# 6 -1 1\nConv @,w#,b# % pads=1,1,1,1",
    "random w# 6,1,3,3 -0.6 0.6\nConv @,w# % group=6 auto_pad=SAME_UPPER",
    "list p# 7 0,0,2,1,0,0,0,1\nPad @,p# t#\nrandom w# 6,6,3,3 -0.3 0.3\nConv t#,w# %",
    "random w# 6,6 -0.8 0.8\nMatMul @,w# %",
    "random s# 6 0.5 2\nrandom m# 6 -1 1\nBatchNormalization @,s#,m#,m#,s# %",
    "random s# 6,1,1 -1.5 1.5\nMul s#,@ %",
    "random s# 6 -1 1\nSub @,s# %",
    "random s# 6,1,1 -1 1\nSub s#,@ %",
    "random s# 1,6,6,6 -1 1\nAdd @,s# %",
    "Relu @ %",
    "scalar l# 1 -0.4\nscalar h# 1 0.9\nClip @,l#,h# %",
    "scalar h# 1 0.3\nMin h#,@ %",
    "Add @,^ %",
    "Add ^,@ %",
    "Sigmoid @ t#\nMul ^,t# %",
    "Transpose @ % perm=0,2,3,1",
    "Transpose @ % perm=0,1,3,2",
    "list a# 7 2,2,3,6,6\nReshape @,a# t#\nTranspose t# u# perm=0,2,1,3,4\nShape @ s#\n"
    "Reshape u#,s# %",
    "list s# 7 -1,0\nlist e# 7 -99,6\nlist a# 7 2,1\nlist d# 7 -1,1\nSlice @,s#,e#,a#,d# %",
    "list n# 7 2,4\nSplit @,n# t#,u# axis=1\nTanh t# v#\nConcat u#,v# % axis=1",
    "Concat @,^ t# axis=1\nrandom w# 6,12,1,1 -0.5 0.5\nrandom b# 6 -1 1\nConv t#,w#,b# %",
    "Concat @,^ t# axis=1\nMaxPool t# u# kernel_shape=3,3 pads=1,1,1,1\n"
    "random w# 6,12,1,1 -0.4 0.4\nConv u#,w# %",
    "AveragePool @ t# kernel_shape=2,2 strides=2,2\nlist s# 1 1,1,2,2\n"
    "Resize t#,-,s# % mode=linear",
    "GlobalAveragePool @ t#\nHardSigmoid t# u#\nMul @,u# %",
    "Softmax @ t# axis=1\nAdd t#,^ %",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

/* With `is_apart`, every value is an output, so nothing can be fused. */
static at_network *random_network(guint seed, gboolean is_apart) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new("input v0 2,6,6,6\noutput v12\n");
    for (int i = 0; i < 12; i++) {
        g_autoptr(GString) piece = g_string_new(
            pieces[g_rand_int_range(rand, 0, g_rand_boolean(rand) ? 14 : G_N_ELEMENTS(pieces))]);
        if (is_apart)
            g_string_append(piece,
                            strstr(piece->str, " t#") ? "\noutput %\noutput t#" : "\noutput %");
        g_string_replace(piece, "@", format("v%d", i), 0);
        g_string_replace(piece, "%", format("v%d", i + 1), 0);
        g_string_replace(piece, "^", format("v%d", g_rand_int_range(rand, MAX(i - 3, 0), i + 1)),
                         0);
        g_string_replace(piece, "#", format("_%d", i), 0);
        g_string_append_printf(text, "%s\n", piece->str);
    }
    write_model("m.onnx", text->str);
    g_autoptr(GError) error = NULL;
    at_network *n = at_network_read("m.onnx", &(at_network_options){0}, &error);
    g_assert_no_error(error);
    return n;
}

TEST(operators, fusing_changes_no_result) {
    g_autoptr(test_networks) fused = networks_new("llvm", "clang", 2),
                             apart = networks_new("c", "gcc", 1);
    guint first = 1000 * suite_setting("KERNEL_SEED", 0), count = 16, saved = 0;
    for (guint i = 0; i < count; i++) {
        at_network *a = random_network(first + i, FALSE), *b = random_network(first + i, TRUE);
        saved += b->steps->len - a->steps->len;
        networks_add(fused, a);
        networks_add(apart, b);
    }
    for (guint i = 0; i < count; i++)
        g_assert_cmpfloat(tensor_error(networks_run(fused, i), networks_run(apart, i)), <, 1e-4);
    g_assert_cmpint(saved, >, 4 * count);
}
