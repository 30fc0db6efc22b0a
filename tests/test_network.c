/* Whole networks as users meet them: tuned, emitted and run, and models that are unsound. */
#include "templates/npy.h"
#include "tests/lab.h"
#include "tests/networks.h"
#include "tests/onnx_writer.h"

enum { INPUTS = 3 * 12 * 12, OUTPUTS = 5 };

#define LAYERS                                                                                     \
    "random w1 8,3,3,3 -0.4 0.4\nrandom b 8 -0.5 0.5\nConv x,w1,b t1 pads=1,1,1,1\nRelu t1 t2\n"   \
    "random w2 8,8,3,3 -0.2 0.2\nConv t2,w2,b t3 pads=1,1,1,1\nAdd t3,t2 t4\n"                     \
    "random w3 8,8,3,3 -0.2 0.2\nConv t4,w3,b t5 pads=1,1,1,1\nAdd t5,t4 t6\n"                     \
    "GlobalAveragePool t6 t7\nFlatten t7 t8\nrandom w4 8,5 -1 1\nGemm t8,w4 y\noutput y"

#define QUANTISED(name, scale, zero)                                                               \
    "scalar " name "s 1 " scale "\nscalar " name "z 3 " zero "\nQuantizeLinear " name "," name     \
    "s," name "z " name "q\nDequantizeLinear " name "q," name "s," name "z " name "d\n"

static const char small_network[] = "input x 1,3,12,12\n" LAYERS;

static const char caller[] =
    "#include \"net.h\"\n#include <stdio.h>\n#include <stdlib.h>\n"
    "int main(void) {\n"
    "    float x[432], y[5];\n"
    "    for (int i = 0; i < 432; i++) x[i] = (float)(i % 17) / 8 - 1;\n"
    "    void *room = aligned_alloc(64, (net_workspace_size() + 63) / 64 * 64);\n"
    "    net((const void *[]){x}, (void *[]){y}, room);\n"
    "    for (int i = 0; i < 5; i++) printf(\"%a \", y[i]);\n"
    "}\n";

static void write_npy(const char *path, const gint64 *extents, int rank, const float *values) {
    g_autoptr(GString) file = at_npy_format(AT_F32, extents, rank, values);
    g_assert_true(g_file_set_contents(path, file->str, (gssize)file->len, NULL));
}

static void write_image(void) {
    float values[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        values[i] = (float)(i % 17) / 8 - 1;
    write_npy("x.npy", (gint64[]){1, 3, 12, 12}, 4, values);
}

static const outcome *run_model(const char *options, float *y, gint64 count) {
    const outcome *ran = succeed(
        "autotune run --model m.onnx --input x.npy --output y.npy --time 0 --json %s", options);
    g_autoptr(GByteArray) read = g_byte_array_new();
    g_assert_true(
        at_npy_read("y.npy", &(at_argument){"y", AT_F32, .extents = {count}}, read, NULL));
    memcpy(y, read->data, read->len);
    return ran;
}

static void assert_run_gives(const char *options, const float *expected, double tolerance) {
    float found[OUTPUTS];
    run_model(options, found, OUTPUTS);
    for (int i = 0; i < OUTPUTS; i++)
        g_assert_cmpfloat_with_epsilon(found[i], expected[i], tolerance);
}

static void assert_prints(const char *command, const float *expected) {
    char *text = succeed("%s", command)->out;
    for (int i = 0; i < OUTPUTS; i++)
        g_assert_cmpfloat_with_epsilon(g_ascii_strtod(text, &text), expected[i], 1e-4);
}

/* What plain C makes of the small network, which the tests of operators vouch for. */
static void prepare(float *expected) {
    write_model("m.onnx", small_network);
    write_image();
    run_model("--target c --cc gcc", expected, OUTPUTS);
    g_assert_cmpfloat(fabsf(*expected), >, 0.01);
}

static void assert_refused(const char *command, const char *cause) {
    const outcome *result = shell("autotune %s", command);
    assert_contains(result->err, cause);
    g_assert_cmpint(result->status, ==, 2);
}

TEST(network, is_tuned_then_emitted_in_every_form) {
    float expected[OUTPUTS];
    prepare(expected);
    const json_t *layers =
        json_object_get(succeed("autotune tasks --model m.onnx --json")->json, "workloads");
    double shares = 0;
    g_assert_cmpint(json_array_size(layers), ==, 3);
    g_assert_cmpfloat(json_number_at(json_array_get(layers, 1), "count"), ==, 2);
    assert_contains(json_text_at(json_array_get(layers, 1), "workload"), "bias,add");
    for (size_t i = 0; i < 3; i++)
        shares += json_number_at(json_array_get(layers, i), "share");
    g_assert_cmpfloat_with_epsilon(shares, 1, 1e-3);
    g_assert_cmpint(shell("autotune run --model m.onnx --exact")->status, ==, 1);

    const json_t *tuned = succeed("autotune --model m.onnx --trials 9 --json")->json;
    g_assert_cmpfloat(json_number_at(tuned, "time_ms"), >, 0);
    g_assert_cmpfloat(json_number_at(tuned, "predicted_time_ms"), >, 0);
    g_assert_cmpfloat(json_number_at(tuned, "error"), <, 1e-4);
    assert_run_gives("--exact", expected, 1e-4);
    assert_contains(succeed("autotune run --model m.onnx --layers --time 0")->out, "Gemm");
    write_file("caller.c", caller);
    for (const char *const *file = (const char *[]){"net.c", "net.a", "net.so", NULL}; *file;
         file++) {
        const json_t *emitted =
            succeed("autotune emit --model m.onnx --exact --name net -o %s --json", *file)->json;
        assert_prints(format("clang -Wall -Wextra -Werror caller.c ./%s %s && ./a.out", *file,
                             json_text_at(json_array_get(json_object_get(emitted, "workloads"), 0),
                                          "cflags")),
                      expected);
    }

    write_model("other.onnx", "input x 1,8\nrandom w 8,5 0 1\nMatMul x,w y\noutput y");
    succeed("autotune best --model other.onnx --exact");
}

TEST(network, is_tuned_and_run_in_a_lab) {
    if (lacks_lab())
        return;
    float expected[OUTPUTS];
    prepare(expected);
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(1);
    const json_t *tuned =
        succeed("autotune --model m.onnx --rpc-key board --trials 3 --json")->json;
    g_assert_cmpfloat(json_number_at(tuned, "predicted_time_ms"), >, 0);
    assert_run_gives("--rpc-key board --exact", expected, 1e-4);
}

TEST(network, open_extents_are_fixed_by_an_option_or_an_input) {
    float expected[OUTPUTS];
    prepare(expected);
    write_model("m.onnx", "input x ?,3,?,?\n" LAYERS);
    assert_refused("tasks --model m.onnx", "--input-shapes 'x:[1,3,1,1]'");
    assert_refused("tasks --model m.onnx --input-shapes 'x:[1,4,9,9]'", "needs [?,3,?,?]");
    assert_refused("tasks --model m.onnx --input-shapes 'z:[1,3,9,9]'", "the inputs are 'x'");
    assert_contains(
        succeed("autotune tasks --model m.onnx --input-shapes ' x = (2, 3, 9, 7)'")->out,
        "n=2,h=9,w=7");
    assert_run_gives("", expected, 1e-4);
}

TEST(network, the_limit_on_the_workspace_holds_for_the_whole) {
    write_model("m.onnx", small_network);
    assert_refused("emit --model m.onnx --max-workspace 1000 -o net.c", "tensors alone need");
    write_file("size.c", "#include \"net.c\"\nint main(void) { return net_workspace_size() > "
                         "15000 || net_workspace_size() < 2 * 4608; }\n");
    succeed("autotune emit --model m.onnx --target c --max-workspace 15000 --name net -o net.c && "
            "cc size.c && ./a.out");
}

static void write_external(const char *location) {
    write_model("models/m.onnx",
                format("input x 1,2\nexternal w 2,2 %s 4\nMatMul x,w y\noutput y", location));
}

TEST(network, weights_come_from_the_models_folder_alone) {
    const float weights[] = {9, 1, 2, 3, 4};
    float y[2];
    succeed("mkdir -p models/data models2 && ln -s ../secret models/link && ln -s .. models/up");
    for (const char *const *p = (const char *[]){"models/data/w", "secret", "models2/w", NULL}; *p;
         p++)
        g_assert_true(g_file_set_contents(*p, (const char *)weights, sizeof weights, NULL));
    write_external("data/w");
    write_npy("x.npy", (gint64[]){1, 2}, 2, (float[]){1, 10});
    run_model("--model models/m.onnx", y, 2);
    g_assert_true(y[0] == 31 && y[1] == 42);
    g_autofree char *absolute = g_canonicalize_filename("secret", NULL);
    const char *outside[] = {"../secret", "link", "up/secret", "../models2/w", absolute};
    for (guint i = 0; i < G_N_ELEMENTS(outside); i++) {
        write_external(outside[i]);
        assert_refused("emit --model models/m.onnx -o net.c", "outside the model's folder");
    }
    write_external("gone");
    assert_refused("emit --model models/m.onnx -o net.c", "'gone' is missing");
    write_external("short");
    succeed("head -c 19 secret >models/short");
    assert_refused("emit --model models/m.onnx -o net.c", "'short' is cut short");
}

TEST(network, an_unsound_model_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"input x 4\nAdd x,b a\nRelu a b\noutput b", "has a cycle"},
        {"input x 4\nAdd x,lost y\noutput y", "nothing makes the value 'lost'"},
        {"input x 4\nRelu x y\nAbs x y\noutput y", "'y' is made twice"},
        {"input x 4\ninput z 3\nAdd x,z y\noutput y", "Add 'y'"},
        {"input x 99999,99999,99999\nRelu x y\noutput y", "2^31"},
        {"input x 1,40000\nlist s 7 40000,40000\nConstantOfShape s w\nMatMul x,w y\noutput y",
         "6.0 GiB of weights"},
        {"input x 1,3,4,4\nrandom w 2,5,1,1 0 1\nConv x,w y\noutput y", "Conv 'y'"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_model("m.onnx", cases[i][0]);
        assert_refused("emit --model m.onnx -o net.c", cases[i][1]);
    }
    g_autoptr(GString) endless = g_string_new("input v0 4\noutput v1\n");
    for (int i = 0; i <= AT_MAX_NODES; i++)
        g_string_append_printf(endless, "Relu v%d v%d\n", i, i + 1);
    write_model("m.onnx", endless->str);
    assert_refused("tasks --model m.onnx", "the limit is 100000");
    write_file("m.onnx", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused("tasks --model m.onnx", "git lfs pull");
    g_assert_false(g_file_test("net.c", G_FILE_TEST_EXISTS));
}

static gboolean is_read(const char *bytes, gsize size) {
    g_autoptr(GError) error = NULL;
    g_remove("damaged.onnx");
    g_assert_true(g_file_set_contents_full("damaged.onnx", bytes, (gssize)size, 0, 0600, NULL));
    g_autoptr(at_network) n = at_network_read("damaged.onnx", &(at_network_options){0}, &error);
    g_assert_true(!n != !error);
    return n != NULL;
}

/* The weights are few, so that most damage hits the graph. */
TEST(network, no_cut_is_accepted_and_no_damage_crashes) {
    write_model("m.onnx",
                "input x 1,2,4,4\nrandom w 2,2,1,1 -1 1\nConv x,w a pads=1,1,0,0 strides=1,1\n"
                "MaxPool a b kernel_shape=2,2 dilations=1,1\nlist p 7 0,0,1,0,0,0,0,1\nPad b,p c\n"
                "list f 1 1,1,2,2\nResize c,-,f d mode=linear\nlist s 7 1,\nlist e 7 9,\n"
                "Slice d,s,e,s g\nConcat g,d h axis=1\nTranspose h i perm=0,2,3,1\n"
                "ReduceMean i,s j\nGather j,s k axis=2\nlist r 7 -1,2\nReshape d,r l\n"
                "random v 2,2 -1 1\nGemm l,v m transB=1\nSoftmax m n axis=1\nSplit n o,q axis=1\n"
                "output k\noutput q\n" QUANTISED("o", "0.01", "3") "output od");
    g_autofree char *sound = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents("m.onnx", &sound, &size, NULL) && is_read(sound, size));
    for (gsize cut = 0; cut < size; cut++)
        g_assert_false(is_read(sound, cut));
    g_autoptr(GRand) rand = g_rand_new_with_seed(suite_setting("FUZZ_SEED", 1));
    guint accepted = 0, rounds = 4000 * suite_setting("FUZZ_ROUNDS", 1);
    for (guint round = 0; round < rounds; round++) {
        g_autofree char *bytes = g_memdup2(sound, size);
        for (guint i = 0; i <= round % 3; i++)
            bytes[g_rand_int_range(rand, 0, (gint32)size)] =
                (char)g_rand_int_range(rand, -1, round % 2 ? 5 : 255);
        accepted += is_read(bytes, size);
    }
    g_assert_true(accepted > 0 && accepted < rounds);
}

TEST(network, a_long_one_runs_every_step_with_code_that_is_written_once) {
    g_autoptr(GString) text = g_string_new("input v0 5\nscalar one 1 1\noutput v100\n");
    for (int i = 0; i < 100; i++) /* a value that is read twice is stored */
        g_string_append_printf(text, "Max v%d,v%d t%d\nAdd t%d,one v%d\n", i, i, i, i, i + 1);
    write_model("m.onnx", text->str);
    write_npy("x.npy", (gint64[]){5}, 1, (float[]){0, 1, 2, 3, 4});
    assert_run_gives("", (float[]){100, 101, 102, 103, 104}, 1e-9);
    succeed(
        "autotune emit --model m.onnx -o net.c && test $(grep -c 'net_step[0-9]*(' net.c) = 101");
}

TEST(network, names_from_the_model_stay_text) {
    write_model("m.onnx", "input */PLANTED;/*?\?/ 4\nRelu */PLANTED;/*?\?/ \"\\\r#error\xFF\n"
                          "output \"\\\r#error\xFF");
    succeed("autotune emit --model m.onnx --target c -o net.c && "
            "cc -std=c99 -Wall -Werror -c net.c net.h && ! cc -E net.c | grep PLANTED");
    g_assert_nonnull(succeed("autotune run --model m.onnx --layers --time 0 --json")->json);
}

TEST(network, all_that_is_unsupported_is_listed_and_the_rest_is_tuned) {
    write_model("m.onnx", "input x 2,6\nrandom w 6,6 -1 1\nMatMul x,w a\nSin a b\n"
                          "random v 6,3 -1 1\nMatMul b,v c\nRelu c d odd=1\nDet d y\noutput y");
    assert_refused("emit --model m.onnx -o net.c", "Sin, Relu (the attribute odd), Det");
    assert_refused("run --model m.onnx", "Sin, Relu (the attribute odd), Det");
    g_assert_null(strstr(succeed("autotune --model m.onnx --trials 2")->out, "Next:"));
    succeed("autotune best --task dense --shape m=2,n=3,k=6 --exact");
}

/* With `is_apart`, the layers' outputs are the model's too, so they are computed in floats. */
static void write_quantised(gboolean is_apart) {
    static const char *const parts[] = {
        "input x 1,3,12,12\n" QUANTISED("x", "0.008", "-3"),
        "random wq 8,3,3,3 -127 127 3\nrandom ws 8 0.001 0.003\nDequantizeLinear wq,ws w axis=0\n"
        "random b 8 -0.3 0.3\nConv xd,w,b a pads=1,1,1,1\nRelu a r\n" QUANTISED("r", "0.01",
                                                                                "-128"),
        "MaxPool rd p kernel_shape=4,4 strides=4,4\n" QUANTISED("p", "0.01", "-128"),
        "Flatten pd f\nrandom vq 5,72 -127 127 3\nscalar vs 1 0.002\nDequantizeLinear vq,vs v\n"
        "Gemm f,v y transB=1\n" QUANTISED("y", "0.05", "4") "output yd\n"};
    write_model("m.onnx", format("%s%s%s%s%s", parts[0], parts[1], parts[2], parts[3],
                                 is_apart ? "output a\noutput y" : ""));
}

static void check_quantised(const char *options) {
    float expected[OUTPUTS];
    write_image();
    write_quantised(TRUE);
    succeed("! autotune tasks --model m.onnx | grep dtype=i8");
    run_model("", expected, OUTPUTS);
    g_assert_cmpfloat(fabsf(expected[0] - expected[1]), >, 0.2);
    write_quantised(FALSE);
    g_assert_cmpstr(succeed("autotune tasks --model m.onnx | grep -c dtype=i8")->out, ==, "2\n");
    assert_run_gives(options, expected, 0.051);
}

TEST(network, quantised_layers_run_in_integers) {
    check_quantised("");
}

TEST(network, a_quantised_one_runs_on_a_board) {
    if (lacks(NEEDS_BOARD))
        return;
    check_quantised("--board mps2-an386");
    const json_t *tuned =
        succeed("autotune --model m.onnx --board mps2-an386 --trials 2 --json")->json;
    /* An output that saturates takes fewer instructions, and many of these do. */
    g_assert_cmpfloat_with_epsilon(
        json_number_at(tuned, "predicted_cost") / json_number_at(tuned, "cost"), 1, 0.2);
}

TEST(network, a_kernel_can_be_emitted_with_its_weights) {
    write_npy("w.npy", (gint64[]){5, 2}, 2, (float[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    write_file("caller.c", "#include \"k.c\"\n#include <stdio.h>\n"
                           "int main(void) {\n"
                           "    static _Alignas(64) float x[2] = {1, 10}, y[5], room[1 << 14];\n"
                           "    k(x, k_packed(), NULL, y, room);\n"
                           "    for (int i = 0; i < 5; i++) printf(\"%a \", y[i]);\n"
                           "}\n");
    assert_prints("autotune emit --task dense --shape m=1,n=5,k=2 --target c --weights w.npy "
                  "--name k -o k.c >&2 && cc -Wall -Wextra -Werror caller.c && ./a.out",
                  (float[]){21, 43, 65, 87, 109});
    assert_refused("emit --task dense --shape m=1,n=2,k=5 --weights w.npy -o k.c", "w.npy");
}
