/* The targets cuda and opencl as users meet them. Each check runs on OpenCL, which PoCL provides
 * anywhere, and on CUDA where there is a GPU. */
#include "measure/gpu_program.h"
#include "templates/walk.h"
#include "tests/lab.h"

#define PRODUCT "--task dense --shape m=5,n=24,k=40"
#define NEEDS_OPENCL "g++ /usr/include/CL/cl.h"

#define ON_BOTH(name)                                                                              \
    static void name(const char *target);                                                          \
    TEST(opencl, name) {                                                                           \
        if (!lacks_gpu("opencl"))                                                                  \
            name("opencl");                                                                        \
    }                                                                                              \
    TEST(cuda, name) {                                                                             \
        if (!lacks_gpu("cuda"))                                                                    \
            name("cuda");                                                                          \
    }                                                                                              \
    static void name(const char *target)

static gboolean is_cuda(const char *target) {
    return *target == 'c';
}

/* The toolkit is large, and not free, so no setup installs it. */
static gboolean lacks_toolkit(void) {
    gboolean is_missing = shell("nvcc --version && autotune-runner --nvrtc")->status != 0;
    if (is_missing)
        g_test_skip("needs the CUDA toolkit");
    return is_missing;
}

static void tune_without_failure(const char *target, const char *options) {
    const json_t *run = succeed("autotune %s --target %s --trials 3 --json", options, target)->json;
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
    g_assert_cmpfloat(json_number_at(run, "time_ms"), >, 0);
}

/* `counts` are those that gpu_caller.c wants. */
static void check_emitted(const char *target, const char *on_gpu, const char *on_cpu,
                          const char *counts) {
    tune_without_failure(target, on_gpu);
    succeed("autotune emit %s --target %s --exact --name gpu -o gpu.%s && "
            "autotune emit %s --target c --name cpu -o cpu.c && cc -c cpu.c",
            on_gpu, target, is_cuda(target) ? "cu" : "c", on_cpu);
    succeed(is_cuda(target) ? "cp $TEMPLATES/gpu_caller.c caller.cu && "
                              "nvcc -arch=native %s caller.cu gpu.cu cpu.o -o caller"
                            : "cc -std=c99 -Wall -Wextra -Werror -I. %s $TEMPLATES/gpu_caller.c "
                              "gpu.c cpu.o -lm -l:libOpenCL.so.1 -o caller",
            counts);
    g_assert_cmpstr(succeed("./caller")->out, ==, "right\n");
}

ON_BOTH(built_in_tasks_are_tuned_emitted_and_run) {
    static const char *const cases[][2] = {
        {"--task conv2d --shape n=2,h=9,w=11,ci=12,co=20,k=3,pad=1 --epilogue bias,relu",
         "-DINPUTS=2376 -DWEIGHTS=2160 -DOUTPUTS=3960 -DPACKS"},
        {"--task conv2d --shape h=9,w=9,ci=16,co=16,k=3,stride=2,groups=16",
         "-DINPUTS=1296 -DWEIGHTS=144 -DOUTPUTS=256 -DPACKS"},
        {PRODUCT, "-DINPUTS=200 -DWEIGHTS=960 -DOUTPUTS=120 -DPACKS"},
        {"--task batch_matmul --shape b=3,m=7,n=19,k=33",
         "-DINPUTS=693 -DWEIGHTS=1881 -DOUTPUTS=399 -DPACKS=0"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        check_emitted(target, cases[i][0], cases[i][0], cases[i][1]);
    succeed("autotune verify --threshold 99999 && autotune export -o all.jsonl && "
            "autotune import all.jsonl --db copy.db && autotune report");
    succeed("autotune best " PRODUCT " --target %s --exact --db copy.db", target);
}

ON_BOTH(the_starter_is_tuned_emitted_and_run) {
    const char *file = is_cuda(target) ? "turn.cu" : "turn.cl";
    succeed("autotune new %s", file);
    write_file("plain.c",
               "#pragma autotune in float x[70][45]\n#pragma autotune out float y[45][70]\n"
               "void kernel(const float *x, float *y) {\n"
               "    for (int i = 0; i < 3150; i++) y[i] = x[i % 70 * 45 + i / 70];\n}\n"
               "void reference(const float *x, float *y) { kernel(x, y); }\n");
    check_emitted(target, format("--template %s --shape ROWS=70,COLUMNS=45", file),
                  "--template plain.c", "-DINPUTS=3150 -DOUTPUTS=3150");
    succeed("autotune --template %s --cache cold --trials 2", file);
    g_assert_true(g_str_has_prefix(query("SELECT target FROM trials ORDER BY id DESC"), target));
}

static void expect_trial(const char *fault, const char *status, const char *message) {
    const char *rest = format("FROM trials WHERE config ->> 'FAULT' = '%s'", fault);
    g_assert_cmpstr(query(format("SELECT status %s", rest)), ==, status);
    if (message)
        assert_contains(query(format("SELECT message %s", rest)), message);
}

ON_BOTH(faults_are_typed_and_leave_no_trace) {
    succeed(
        "autotune --template $TEMPLATES/gpu_faults.c --target %s --tuner gridsearch --timeout 3",
        target);
    expect_trial("none", "ok", NULL);
    expect_trial("wrong", "wrong_result", "but should be");
    expect_trial("unwritten", "wrong_result", "y[7]");
    expect_trial("beyond", "wrong_result", "past the end of y");
    expect_trial("input", "wrong_result", "it wrote to x, which is read-only");
    expect_trial("wild", "crash", is_cuda(target) ? "ILLEGAL_ADDRESS" : NULL);
    expect_trial("slow", "timeout", NULL);
    expect_trial("broken", "build_error", "undeclared");
    expect_trial("shared", "over_limit", "bytes of shared memory");
    expect_trial("again", "ok", NULL);
}

ON_BOTH(mistakes_in_a_kernel_are_named) {
    static const char *const cases[][2] = {
        {"s/BARRIER/nonsense/", "nonsense"},
        {"s/launch twice/launch thrice/", "thrice"},
        {"s/twice(GLOBAL const float \\*x, /twice(int n, GLOBAL const float *x, /", "twice"},
        {"s/block(100)/block(100, 1000)/", "GPU_THREADS"},
        {"s/ block(100)//", "block"},
        {"s/grid(10)/grid(-1)/", "the grid of twice needs whole numbers"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const outcome *run = shell("sed '%s' $TEMPLATES/gpu_faults.c >k.c && "
                                   "autotune --template k.c --target %s",
                                   cases[i][0], target);
        assert_contains(run->err, cases[i][1]);
        g_assert_cmpint(run->status, ==, 2);
    }
    assert_contains(shell("autotune " PRODUCT " --target %s --gpu 63", target)->err,
                    "--gpu 63 names none of these: 0, ");
    assert_contains(shell("autotune " PRODUCT " --target %s --dtype i8", target)->err, "i8");
}

/* With 3, the grid leaves out some elements. */
ON_BOTH(a_t1_file_runs_its_own_kernel) {
    write_file(
        "add.k",
        is_cuda(target)
            ? "__constant__ float c[4];\n"
              "extern \"C\" __global__ void add(float *y, const float *x, float *unused, int n) {\n"
              "#pragma unroll each\n"
              "    for (int k = 0; k < (each == 3 ? 2 : each); k++) {\n"
              "        int i = (blockIdx.x * each + k) * block_size_x + threadIdx.x;\n"
              "        if (i < n) y[i] += x[i] / c[i % 4];\n    }\n}\n"
            : "__kernel void add(__global float *y, __global const float *x, __constant float *c, "
              "int n) {\n"
              "#pragma unroll each\n"
              "    for (int k = 0; k < (each == 3 ? 2 : each); k++) {\n"
              "        int i = (get_group_id(0) * each + k) * block_size_x + get_local_id(0);\n"
              "        if (i < n) y[i] += x[i] / c[i % 4];\n    }\n}\n");
    succeed("sed s/LANGUAGE/%s/ $TEMPLATES/add.json >add.json",
            is_cuda(target) ? "CUDA" : "OpenCL");
    succeed("autotune --t1 add.json && autotune emit --t1 add.json --exact -o k.%s",
            is_cuda(target) ? "cu && nvcc -c k.cu" : "c && cc -c k.c");
    g_assert_cmpstr(
        query("SELECT group_concat(found, ' ') FROM (SELECT config ->> 'each' || status || "
              "count(DISTINCT config) AS found FROM trials GROUP BY config ->> 'each', status)"),
        ==, "1ok2 2ok2 3wrong_result2");
}

ON_BOTH(a_lab_worker_lends_its_gpu) {
    if (lacks_lab())
        return;
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(1);
    tune_without_failure(target, PRODUCT " --rpc-key board");
    succeed("autotune best " PRODUCT " --target %s --device board --exact", target);
    g_assert_nonnull(
        json_text_at(json_array_get(succeed("autotune devices --json")->json, 0), target));
}

ON_BOTH(the_doctor_runs_a_kernel) {
    assert_contains(succeed("autotune doctor --target %s", target)->out,
                    format("kernel   %s", target));
}

TEST(opencl, builders_compile_beside_the_runner) {
    if (!lacks_gpu("opencl"))
        tune_without_failure("opencl", PRODUCT " --parallel 4");
}

static void expect_missing(const char *environment, const char *target, const char *const *parts) {
    const outcome *run = shell("%s autotune " PRODUCT " --target %s", environment, target),
                  *doctor = shell("%s autotune doctor --target %s", environment, target);
    g_assert_cmpint(run->status, ==, 2);
    g_assert_cmpint(doctor->status, ==, 1);
    for (; *parts; parts++) {
        assert_contains(run->err, *parts);
        assert_contains(doctor->out, *parts);
    }
}

TEST(gpu, every_missing_library_is_named) {
    succeed("mkdir old && cc -shared -x c /dev/null -o old/libcuda.so.1 && "
            "echo text >old/libOpenCL.so.1");
    expect_missing("LD_LIBRARY_PATH=$PWD/old AUTOTUNE_NVRTC=libnvrtc.so.1", "cuda",
                   (const char *[]){"old/libcuda.so.1: undefined symbol: cuInit; it is too old",
                                    "install NVIDIA's driver", "libnvrtc.so.1 was not found in",
                                    "/usr/local/cuda/lib64", "install the CUDA toolkit", NULL});
    expect_missing("LD_LIBRARY_PATH=$PWD/old", "opencl",
                   (const char *[]){"libOpenCL.so.1 does not load", "ocl-icd-libopencl1", NULL});
    if (!lacks_gpu("opencl"))
        expect_missing("OCL_ICD_VENDORS=$PWD/old", "opencl",
                       (const char *[]){"finds no device", "/old", "pocl-opencl-icd", NULL});
}

TEST(gpu, the_calls_agree_with_the_headers_of_khronos) {
    if (!lacks(NEEDS_OPENCL))
        succeed("g++ -std=c++23 -fsyntax-only -DLIST='\"%s\"' $TEMPLATES/gpu_api.cc",
                source_path("measure/runner/gpu/opencl_api.h"));
}

TEST(gpu, the_calls_agree_with_the_headers_of_nvidia) {
    if (!lacks_toolkit())
        succeed("nvcc -std=c++20 -c -DLIST='\"%s\"' $TEMPLATES/gpu_api.cc",
                source_path("measure/runner/gpu/cuda_api.h"));
}

static void add_random_programs(const at_workload_spec *spec, GRand *rand, GString *bundle) {
    at_setting setting = {.cpu = {at_own_platform}, .threads = 1, .cflags = "", .tolerance = 1e-4};
    g_assert_true(at_target_parse("cuda -arch=sm_90", &setting.cpu, &setting.target, NULL));
    g_autoptr(at_workload) workload = at_workload_new(spec, NULL);
    g_autoptr(at_problem) problem = at_problem_new(workload, &setting, NULL);
    for (guint i = 0; i < 3 * problem->spaces->len; i++) {
        g_autoptr(at_config) config =
            at_space_sample(g_ptr_array_index(problem->spaces, i / 3), rand);
        g_autofree char *symbol = NULL, *program = at_gpu_program(config, problem, &symbol, NULL);
        g_string_append(bundle, program);
    }
}

TEST(gpu, random_configurations_compile_for_sm_90) {
    static const at_workload_spec specs[] = {
        {"conv2d", "n=2,h=28,w=30,ci=64,co=96,k=3,pad=1", .epilogue = "bias,add,relu"},
        {"conv2d", "h=35,w=35,ci=3,co=19,k=7,stride=2,pad=3", "nchw"},
        {"conv2d", "h=14,w=14,ci=48,co=48,k=5,pad=2,groups=48", .epilogue = "clamp=0:6"},
        {"dense", "m=384,n=768,k=768"},
        {"batch_matmul", "b=8,m=197,n=197,k=61"}};
    if (lacks_toolkit())
        return;
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(GString) bundle = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(specs); i++)
        add_random_programs(&specs[i], rand, bundle);
    write_file("sources", bundle->str);
    succeed("autotune-runner --build cuda '' sources binaries");
    g_assert_cmpstr(succeed("grep -ao 'binary k[0-9a-f]* ' binaries | wc -l")->out, ==, "36\n");
}

/* A load through the read-only cache could pass the wait for the kernel ahead. */
TEST(gpu, emitted_cuda_compiles_and_waits_before_it_loads) {
    if (lacks_toolkit())
        return;
    write_file("list", "conv2d n=8,h=28,w=28,ci=128,co=128,k=3,pad=1 epilogue=bias,add\n"
                       "conv2d h=14,w=14,ci=48,co=48,k=5,pad=2,groups=48\n"
                       "dense m=64,n=64,k=4096\nbatch_matmul b=8,m=1,n=197,k=61\n");
    succeed("autotune emit --workloads list --target 'cuda -arch=sm_90' -o k.cu && "
            "nvcc -arch=sm_90 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -keep -c k.cu");
    assert_contains(read_file("k.ptx"), "griddepcontrol.wait");
    g_assert_null(strstr(read_file("k.ptx"), "ld.global.nc"));
}
