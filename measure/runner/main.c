/* autotune-runner: the process in which candidates run. It knows no task, needs libc alone, and
 * talks over standard input and output. It greets with "runner PROTOCOL PLATFORM FEATURES CORES
 * MEMORY MODEL", then answers each of these lines with one that starts with "ok" or with a
 * failure's name:
 *
 *   load BYTES                                  then a shared library; replies with its number
 *   inputs BYTES                                then the arguments that come from files
 *   setup BYTES LIBRARY TOLERANCE COLD ROOM MEMORY   then a reference that is known already, if any
 *   check LIBRARY SYMBOL REPACK THOROUGH VALUE...
 *   time BUDGET_MS CUTOFF_MS
 *
 * Each comes after the seconds that it may take, or 0: behind a launcher, nobody else could end a
 * runner that hangs. operands.h and bench.h have the replies. "wrong_result" is followed by the
 * error, then like the others by the reason. The runner ends with its input. */
#include "measure/runner/bench.h"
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
    return payload;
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
    const struct at_harness *harness = next_export("at_harness");
    bench_options options;
    double tolerance = next_number();
    options.cold = next_number() != 0;
    options.memory_limit = next_number();
    system_limit_memory(next_number());
    bench_set_up(harness, options);
    operands_set_up(harness, tolerance, inputs, known, size);
    free(inputs);
    inputs = NULL;
    free(known);
}

static void check(void) {
    const struct at_variant *variant = next_export(NULL);
    bool repack = next_number() != 0, thorough = next_number() != 0;
    const char *value;
    for (size_t i = 0; i < variant->runtime_count && (value = strtok(NULL, " \n")); i++)
        variant->runtime[i] = (ptrdiff_t)strtoll(value, NULL, 10);
    bench_check(variant, repack, thorough);
}

static void time_candidate(void) {
    double budget_ms = next_number();
    bench_time(budget_ms, next_number());
}

static void serve(char *line) {
    static const struct {
        const char *name;
        void (*answer)(void);
    } commands[] = {{"load", load},
                    {"inputs", take_inputs},
                    {"setup", set_up},
                    {"check", check},
                    {"time", time_candidate}};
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
