/* Random configurations of every built-in template, on awkward and random shapes, against the
 * reference. $KERNEL_SEED and $KERNEL_SHAPES draw other shapes, and more of them. */
#include "measure/kernel_evaluator.h"
#include "measure/local_site.h"
#include "templates/default.h"
#include "templates/walk.h"
#include "tests/suite.h"

typedef struct {
    at_site *site;
    at_station *station;
} test_station;

static void close_station(test_station *s) {
    at_station_close(s->station);
    at_site_free(s->site);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(test_station, close_station)

/* `launcher` may name the board. */
static test_station open_station(const char *launcher, const char *target, const char *cc,
                                 int threads) {
    g_autoptr(GError) error = NULL;
    at_gpu_api api = at_gpu_api_of(target);
    gboolean is_board = g_strcmp0(launcher, "mps2-an386") == 0;
    at_site *site = at_local_site_open(
        &(at_local_options){build_path("autotune-runner"), is_board ? NULL : launcher,
                            .board = is_board ? launcher : NULL, .gpu_apis = (1U << api) & ~1U},
        &error);
    g_assert_no_error(error);
    at_station_options options = {site,
                                  target,
                                  {.threads = threads,
                                   .cc = cc,
                                   .cflags = api ? ""
                                             : *target == 'c'
                                                 ? "-std=c99 -pedantic -Wall -Wextra -Werror"
                                                 : "-Wall -Wextra -Werror",
                                   .tolerance = 1e-4},
                                  .own_runner = build_path("autotune-runner")};
    at_station *station = at_station_open(&options, &error);
    g_assert_no_error(error);
    return (test_station){site, station};
}

static void expect_right(const at_workload *workload, const at_trial *trial) {
    g_autofree char *knobs = at_config_text(trial->config);
    if (trial->status != AT_OK || !(trial->error <= 0.7 * 1e-4))
        g_error("%s %s: %s %s: %s, error %g", workload->task->name, workload->text,
                trial->config->space->name, knobs, trial->message, trial->error);
}

/* For each template, one random build with several settings, and one as it would be emitted.
 * On a GPU each setting is a build, so there are as many as the cores have time for. */
static void check_workload(at_station *station, const at_workload_spec *spec, GRand *rand,
                           GHashTable *covered) {
    gboolean is_gpu = station->setting.target.gpu.api != AT_NO_GPU;
    if (is_gpu && spec->dtype)
        return;
    g_autoptr(at_workload) workload = at_workload_new(spec, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(at_problem) problem = at_problem_new(workload, &station->setting, &error);
    g_assert_no_error(error);
    g_autoptr(at_evaluator) evaluator = at_kernel_evaluator_new(station, problem, NULL);
    g_autoptr(GPtrArray) finalists = g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free);
    guint pending = 0;
    for (guint s = 0; s < problem->spaces->len; s++) {
        const at_space *space = g_ptr_array_index(problem->spaces, s);
        g_hash_table_add(covered, (gpointer)g_intern_string(space->name));
        g_autoptr(at_config) build = at_space_sample(space, rand);
        for (int i = 0; i < (is_gpu ? station->options.parallel / 2 : 6); i++) {
            g_autoptr(at_config) config = at_space_sample(space, rand);
            for (guint k = 0; k < space->knobs->len; k++)
                if (!is_gpu && (!i || !at_space_knob(space, k)->runtime))
                    config->choices[k] = build->choices[k];
            evaluator->submit(evaluator, at_trial_new(at_config_repair(config)));
            pending++;
        }
        g_ptr_array_add(finalists,
                        at_trial_new(g_rand_boolean(rand) ? at_space_default(space, NULL)
                                                          : at_space_sample(space, rand)));
    }
    for (; pending; pending--) {
        g_autoptr(at_trial) trial = evaluator->collect(evaluator, 1e-9, &error);
        g_assert_no_error(error);
        expect_right(workload, trial);
    }
    g_assert_true(
        evaluator->confirm(evaluator, (at_trial **)finalists->pdata, finalists->len, 0, NULL));
    for (guint i = 0; i < finalists->len; i++)
        expect_right(workload, g_ptr_array_index(finalists, i));
}

#define PICK(rand, ...)                                                                            \
    ((const int[]){__VA_ARGS__})[g_rand_int_range(rand, 0, G_N_ELEMENTS(((int[]){__VA_ARGS__})))]

static const char *random_convolution(GRand *rand) {
    int groups = PICK(rand, 1, 1, 1, 1, 2, 3, 19), k[2], stride[2], dilation[2], pad[4], size[2];
    for (int axis = 0; axis < 2; axis++) {
        k[axis] = PICK(rand, 1, 2, 3, 3, 3, 4, 5, 7);
        stride[axis] = PICK(rand, 1, 1, 1, 2, 2, 3);
        dilation[axis] = PICK(rand, 1, 1, 1, 2, 3);
        pad[axis] = PICK(rand, 0, 0, 1, 2, 5);
        pad[axis + 2] = PICK(rand, 0, 0, 1, 3);
        int least = MAX(1, (k[axis] - 1) * dilation[axis] + 1 - pad[axis] - pad[axis + 2]);
        size[axis] = least + PICK(rand, 0, 1, 4, 6, 10, 16, 22, 36);
    }
    int ci = groups > 3 ? PICK(rand, 1, 1, 2, 4, 8) : PICK(rand, 1, 3, 8, 13, 16, 37);
    int co = groups > 3 ? PICK(rand, ci, ci, 2) : PICK(rand, 1, 5, 16, 24, 43, 80);
    return format("n=%d,h=%d,w=%d,ci=%d,co=%d,kh=%d,kw=%d,stride=%d:%d,dilation=%d:%d,pad=%d:%d:%d:"
                  "%d,groups=%d",
                  PICK(rand, 1, 1, 2, 3), size[0], size[1], ci * groups, co * groups, k[0], k[1],
                  stride[0], stride[1], dilation[0], dilation[1], pad[0], pad[1], pad[2], pad[3],
                  groups);
}

static at_workload_spec random_spec(GRand *rand) {
    static const char *const epilogues[] = {
        NULL, "bias", "bias,relu", "add", "bias,add,clamp=-0.5:1", "bias,add,clamp=-0.02:0.05"};
    gboolean quantised = PICK(rand, 0, 0, 1);
    at_workload_spec spec = {"conv2d", random_convolution(rand),
                             PICK(rand, 0, 0, 1) ? "nchw" : NULL, quantised ? "i8" : NULL,
                             epilogues[PICK(rand, 0, 1, 2, 3, 4 + quantised)]};
    if (PICK(rand, 0, 0, 0, 1)) {
        spec.task = "dense";
        spec.layout = NULL;
        spec.shape = format("m=%d,n=%d,k=%d", PICK(rand, 1, 2, 7, 23, 64),
                            PICK(rand, 1, 10, 23, 64, 131), PICK(rand, 1, 9, 23, 128, 301));
        if (PICK(rand, 0, 1))
            spec = (at_workload_spec){"batch_matmul",
                                      format("b=%d,%s", PICK(rand, 1, 2, 5), spec.shape)};
    }
    return spec;
}

static void check_random(const char *launcher, const char *target, const char *cc, int threads,
                         guint seed, guint shapes) {
    g_auto(test_station) s = open_station(launcher, target, cc, threads);
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed + 100 * suite_setting("KERNEL_SEED", 0));
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    /* Each target multiplies these in its own way. */
    const at_workload_spec quantised = {"conv2d", "h=9,w=9,ci=14,co=42,k=3,pad=1,groups=2", NULL,
                                        "i8", "bias"};
    for (guint i = 0; i <= suite_setting("KERNEL_SHAPES", shapes); i++) {
        at_workload_spec spec = i ? random_spec(rand) : quantised;
        g_autoptr(at_workload) workload = at_workload_new(&spec, NULL);
        if (at_signature_flops(&workload->signature) < 4e6 ||
            !at_is_bare_metal(s.site->cpu.platform))
            check_workload(s.station, &spec, rand, covered);
    }
    g_assert_cmpint(g_hash_table_size(covered), >=,
                    s.station->setting.target.gpu.cpu_lanes ? 1 : 2);
}

static void check_awkward(const char *target, const char *cc, int threads) {
    static const at_workload_spec specs[] = {
        {"conv2d", "h=73,w=73,ci=7,co=19,k=3"},
        {"conv2d", "h=1,w=1,ci=1,co=1,k=1"},
        {"conv2d", "h=31,w=29,ci=1,co=1,k=3,pad=0:2:1:0", .epilogue = "bias,relu"},
        {"conv2d", "h=2,w=2,ci=3,co=5,k=1,pad=4"},
        {"conv2d", "h=7,w=7,ci=509,co=17,k=3,pad=1"},
        {"conv2d", "h=14,w=14,ci=200,co=16,k=3,pad=1", .epilogue = "clamp=-0.5:1"},
        {"conv2d", "h=35,w=35,ci=3,co=32,k=7,stride=2,pad=3", .epilogue = "bias"},
        {"conv2d", "n=3,h=13,w=11,ci=24,co=24,k=3,pad=1,groups=24"},
        {"conv2d", "h=17,w=19,ci=40,co=40,k=3,pad=2,dilation=2", "nchw", .epilogue = "bias,add"},
        {"conv2d", "h=9,w=21,ci=36,co=36,k=3,pad=1,groups=9", "nchw", "i8", "bias,relu"},
        {"conv2d", "h=9,w=21,ci=56,co=56,k=3,pad=1:2,groups=7", NULL, "i8", "bias,add"},
        {"conv2d", "n=2,h=9,w=13,ci=21,co=19,k=1", "nchw", .epilogue = "bias,add,relu"},
        {"conv2d", "n=2,h=23,w=71,ci=3,co=19,k=3,stride=2,pad=1", "nchw", .epilogue = "bias"},
        {"conv2d", "h=7,w=101,ci=2,co=7,k=2,stride=1:3,dilation=2,pad=0:3:1:2", "nchw"},
        {"conv2d", "h=12,w=13,ci=24,co=32,k=3,pad=1,groups=8", .epilogue = "bias"},
        {"conv2d", "h=11,w=13,ci=21,co=21,k=3,stride=2:1,pad=1,groups=7", .epilogue = "bias,add"},
        {"conv2d", "h=13,w=15,ci=37,co=21,k=3,pad=1", NULL, "i8", "bias"},
        {"conv2d", "n=2,h=9,w=13,ci=96,co=160,k=1,stride=2:3", .epilogue = "bias,add,relu"},
        {"batch_matmul", "b=3,m=5,n=37,k=41"},
        {"dense", "m=1,n=1,k=4099", .epilogue = "relu"},
    };
    g_auto(test_station) s = open_station(NULL, target, cc, threads);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1 + suite_setting("KERNEL_SEED", 0));
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(specs); i++)
        check_workload(s.station, &specs[i], rand, covered);
    for (const at_task *const *task = at_tasks; *task; task++) {
        g_autoptr(GPtrArray) templates = at_templates_serving((*task)->name, NULL);
        for (guint i = 0; i < templates->len; i++) {
            const at_template *template = g_ptr_array_index(templates, i);
            gboolean needs_heavier_filters = strcmp(template->name, "winograd_lean") == 0;
            g_assert_cmpint(
                g_hash_table_contains(covered, g_intern_string(template->name)), ==,
                !needs_heavier_filters && at_template_suits(template, &s.station->setting.target) &&
                    at_template_is_plain(template) == s.station->setting.target.is_plain_c);
        }
    }
}

TEST(kernels, awkward_shapes) {
    check_awkward("llvm", "clang", 2);
}

TEST(kernels, awkward_shapes_in_plain_c) {
    check_awkward("c", "gcc", 1);
}

TEST(kernels, plain_c_with_clang_and_threads) {
    check_random(NULL, "c", "clang", 3, 6, 8);
}

TEST(kernels, plain_c_with_tcc) {
    if (!lacks("tcc"))
        check_random(NULL, "c", "tcc", 1, 7, 20);
}

TEST(kernels, on_the_cortex_m4) {
    if (!lacks(NEEDS_BOARD))
        check_random("mps2-an386", "c", "arm-none-eabi-gcc", 1, 8, 5);
}

TEST(kernels, random_shapes) {
    check_random(NULL, "llvm", "clang", 2, 1, 14);
}

TEST(kernels, with_gcc_and_three_threads) {
    check_random(NULL, "llvm", "gcc", 3, 2, 4);
}

TEST(kernels, avx2) {
    at_cpu cpu;
    at_target target;
    at_cpu_detect(&cpu);
    if (at_target_parse("llvm -mcpu=core-avx2", &cpu, &target, NULL) &&
        at_target_check_cpu(&target, &cpu, NULL))
        check_random(NULL, "llvm -mcpu=core-avx2", "clang", 1, 3, 8);
    else
        g_test_skip("this CPU has no AVX2");
}

/* Returns whether winograd_lean was among the templates. */
static gboolean check_heavy_filters(const char *launcher, const char *target) {
    static const at_workload_spec specs[] = {
        {"conv2d", "h=9,w=12,ci=301,co=190,k=3,pad=1", .epilogue = "bias,add,relu"},
        {"conv2d", "n=2,h=8,w=7,ci=181,co=197,kh=5,kw=3,pad=1:2,dilation=1:2", "nchw"}};
    g_auto(test_station) s = open_station(launcher, target, "clang", 2);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1 + suite_setting("KERNEL_SEED", 0));
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < (launcher ? 1 : G_N_ELEMENTS(specs)); i++)
        check_workload(s.station, &specs[i], rand, covered);
    return g_hash_table_contains(covered, g_intern_string("winograd_lean"));
}

/* That template needs 32 registers, so without AVX-512 an emulator has to provide them. */
TEST(kernels, heavy_filters_on_few_pixels) {
    if (!check_heavy_filters(NULL, "llvm") && !lacks(NEEDS_ARM))
        g_assert_true(check_heavy_filters("qemu-aarch64 -L /usr/aarch64-linux-gnu", "llvm"));
}

TEST(kernels, neon_under_qemu) {
    const char *cc = "clang";
    if (lacks(NEEDS_ARM))
        return;
    const char *launcher = "qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu";
    check_random(launcher, "llvm -mtriple=aarch64-linux-gnu -mattr=+neon", cc, 1, 4, 4);
    check_random(launcher, "llvm -mcpu=cortex-a76", cc, 1, 5, 3);
}

TEST(kernels, awkward_shapes_on_cuda) {
    if (!lacks_gpu("cuda"))
        check_awkward("cuda", "cc", 1);
}

TEST(kernels, random_shapes_on_cuda) {
    if (!lacks_gpu("cuda"))
        check_random(NULL, "cuda", "cc", 1, 9, 20);
}

/* A CPU runs the kernels for a GPU too, if it is told that it is one. */
TEST(kernels, awkward_shapes_on_opencl) {
    if (!lacks_gpu("opencl"))
        check_awkward("opencl -cpu_lanes=0", "cc", 1);
}

TEST(kernels, random_shapes_on_opencl) {
    if (!lacks_gpu("opencl"))
        check_random(NULL, "opencl", "cc", 1, 10, 12);
}
