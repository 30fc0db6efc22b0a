/* autotune-runner: the process in which candidates run. It knows no task, needs libc alone, and
 * talks over standard input and output. It greets with "runner PROTOCOL PLATFORM FEATURES CORES
 * MEMORY MODEL", then answers each of these lines with one that starts with "ok" or with a
 * failure's name:
 *
 *   gpu API CHOICE       from then on, candidates run there
 *   load BYTES           then a shared library, or a bundle for the GPU; replies with its number
 *   inputs BYTES         then the arguments that come from files
 *   setup BYTES LIBRARY TOLERANCE COLD ROOM MEMORY    then a reference that is known, if any
 *   check LIBRARY SYMBOL REPACK THOROUGH VALUE...     of the run-time knobs, or a GPU's plan
 *   time BUDGET_MS CUTOFF_MS
 *   output
 *
 * Each comes after the seconds that it may take, or 0: behind a launcher, nobody else could end a
 * runner that hangs. operands.h and bench.h have the replies. "wrong_result" is followed by the
 * error, then like the others by the reason. The runner ends with its input. */
#include "measure/runner/bench.h"
#include "measure/runner/gpu/gpu.h"
#include "measure/runner/operands.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"
#include "templates/cpu.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = SYSTEM_IS_BOARD ? 1 << 10 : 1 << 14, MAX_LIBRARIES = 512 };

static FILE *requests;
static void *libraries[MAX_LIBRARIES];
static size_t library_count;
static void *inputs;
static candidate_setting setting;
static const candidate *checked;

static _Noreturn void give_up(const char *reason) {
    (void)fprintf(stderr, "autotune-runner: %s\n", reason);
    _Exit(1);
}

static const char *next_word(void) {
    const char *word = strtok(NULL, " \n");
    if (!word)
        give_up("a request is too short");
    return word;
}

static double next_number(void) {
    return strtod(next_word(), NULL);
}

static void *read_payload(size_t size) {
    void *payload = malloc(size + 1);
    if (!payload || fread(payload, 1, size, requests) != size)
        give_up("a request's payload did not arrive");
    ((char *)payload)[size] = '\0';
    return payload;
}

/* Where that is never so, none of gpu/ is linked. */
#define is_on_gpu() (SYSTEM_HAS_GPUS && gpu)

static void open_gpu(void) {
    const char *api = next_word(), *choice = strtok(NULL, "\n");
    if (SYSTEM_HAS_GPUS)
        gpu_open(api, choice ? choice : "");
    else
        reply("load_error GPUs are tuned under Linux alone");
}

static void run_stand_in(void *const *arguments) {
    if (is_on_gpu())
        gpu_run_stand_in(&setting, arguments);
}

static void *next_export(const char *name) {
    size_t number = (size_t)next_number();
    void *symbol =
        number < library_count ? system_symbol(libraries[number], name ? name : next_word()) : NULL;
    if (!symbol)
        give_up("a request names something that was not loaded");
    return symbol;
}

static void load(void) {
    size_t size = (size_t)next_number();
    void *image = read_payload(size);
    if (is_on_gpu() && (strncmp(image, "source ", 7) == 0 || strncmp(image, "binary ", 7) == 0)) {
        gpu_load(image, size);
        reply("ok 0");
        return;
    }
    const char *reason = "too many libraries";
    void *library = library_count < MAX_LIBRARIES ? system_load(image, size, &reason) : NULL;
    free(image);
    if (!library) {
        reply("load_error %s", reason);
        return;
    }
    reply("ok %" SIZE, library_count);
    libraries[library_count++] = library;
}

static void take_inputs(void) {
    free(inputs);
    inputs = read_payload((size_t)next_number());
    reply("ok 0");
}

static void set_up(void) {
    size_t size = (size_t)next_number();
    void *known = read_payload(size);
    static struct at_harness harness;
    harness = *(const struct at_harness *)next_export("at_harness");
    harness.whole_reference = harness.stand_in ? run_stand_in : harness.whole_reference;
    double tolerance = next_number();
    setting = (candidate_setting){&harness, harness.count - 1, next_number() != 0};
    while (setting.weights >= 0 && harness.arguments[setting.weights].use != AT_USE_WEIGHTS)
        setting.weights--;
    setting.memory_limit = next_number();
    if (!is_on_gpu()) /* drivers map far more than they use */
        system_limit_memory(next_number());
    operands_set_up(&harness, tolerance, inputs, known, size);
    free(inputs);
    inputs = NULL;
    free(known);
}

static const candidate *next_on_cpu(bool *thorough) {
    const struct at_variant *variant = next_export(NULL);
    bool repack = next_number() != 0;
    *thorough = next_number() != 0;
    const char *value;
    for (size_t i = 0; i < variant->runtime_count && (value = strtok(NULL, " \n")); i++)
        variant->runtime[i] = (ptrdiff_t)strtoll(value, NULL, 10);
    return candidate_on_cpu(&setting, variant, repack);
}

/* It needs no library's number, and always packs. */
static const candidate *next_on_gpu(bool *thorough) {
    static int64_t plan[AT_PLAN_VALUES];
    next_word();
    gpu_program *program = gpu_find(next_word());
    next_word();
    *thorough = next_number() != 0;
    for (int i = 0; i < AT_PLAN_LAUNCHES + program->count * AT_LAUNCH_SIZES; i++)
        plan[i] = strtoll(next_word(), NULL, 10);
    return candidate_on_gpu(&setting, program, plan);
}

static void check(void) {
    bool thorough = false;
    checked = is_on_gpu() ? next_on_gpu(&thorough) : next_on_cpu(&thorough);
    if (checked)
        bench_check(checked, thorough);
}

static void time_candidate(void) {
    double budget_ms = next_number();
    if (!checked)
        give_up("there is no candidate to time");
    bench_time(checked, budget_ms, next_number());
}

static void serve(char *line) {
    static const struct {
        const char *name;
        void (*answer)(void);
    } commands[] = {{"gpu", open_gpu},
                    {"load", load},
                    {"inputs", take_inputs},
                    {"setup", set_up},
                    {"check", check},
                    {"time", time_candidate},
                    {"output", operands_send_output}};
    const char *seconds = strtok(line, " \n"), *name = seconds ? strtok(NULL, " \n") : NULL;
    for (size_t i = 0; name && i < sizeof commands / sizeof *commands; i++)
        if (strcmp(name, commands[i].name) == 0) {
            system_limit_time((unsigned)strtoul(seconds, NULL, 10));
            commands[i].answer();
            system_limit_time(0);
            return;
        }
    give_up("unknown request; this program is for autotune to start");
}

int main(int argc, char **argv) {
    FILE *replies = NULL;
    if (!system_take_streams(&requests, &replies))
        give_up("cannot take over the standard streams");
    reply_to(replies);
    if (SYSTEM_HAS_GPUS)
        gpu_serve_as_builder(argc, argv);
    system_settle_in(argc > 1 && strcmp(argv[1], "--in-tmpdir") == 0 ? getenv("TMPDIR") : NULL);
    system_on_fault(buffer_explain_fault);
    at_cpu cpu;
    at_cpu_detect(&cpu);
    reply("runner %d %d %llu %d %.0f %s", AT_RUNNER_PROTOCOL, (int)cpu.platform,
          (unsigned long long)cpu.features, system_cores(), system_memory(), cpu.model);
    static char line[MAX_LINE];
    while (fgets(line, sizeof line, requests))
        serve(line);
    _Exit(0); /* without the destructors of whatever was loaded */
}
