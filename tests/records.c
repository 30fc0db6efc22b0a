#include "tests/records.h"

#include "measure/compiler.h"

static const char *with_changes(json_t *record, const char *changes) {
    g_autoptr(json_t) owned = record;
    json_t *others = json_loads(format("{%s}", changes), 0, NULL);
    g_assert_nonnull(others);
    json_object_update_new(owned, others);
    g_autofree char *line = json_dumps(owned, 0);
    return format("%s\n", line);
}

const char *record_line(const char *changes) {
    return with_changes(json_pack("{ss ss ss si ss ss ss ss ss ss sf ss ss s{si} ss sf sf}", "task",
                                  "dense", "workload", "m=1,n=8,k=8", "target",
                                  "llvm -mcpu=core-avx2", "threads", 1, "cache", "warm", "cpu",
                                  "Some CPU", "compiler", "clang 14", "cflags", "", "started_at",
                                  "2020-01-01T00:00:00.000Z", "run", "r1", "tolerance", 1e-4,
                                  "template", "mine", "template_digest", "d1", "config", "A", 1,
                                  "status", "ok", "time_ms", 2.0, "error", 1e-7),
                        changes);
}

const char *winner_line(const char *options, const char *changes) {
    json_t *answer =
        succeed("AUTOTUNE_DB=empty; export AUTOTUNE_DB; : >empty; autotune best --json %s", options)
            ->json;
    json_t *record = json_loads(record_line("\"judged_at\": \"2020-01-01T00:01:00.000Z\", "
                                            "\"confirmed_ms\": 1.5, \"default_ms\": 3"),
                                0, NULL);
    json_object_update_existing(record, answer);
    g_autoptr(GPtrArray) templates = at_templates_serving(NULL, NULL);
    g_autofree char *compiler = at_compiler_guess("clang");
    at_cpu cpu;
    at_cpu_detect(&cpu);
    json_object_update_new(
        record,
        json_pack("{ss ss ss ss sf sf}", "template_digest",
                  at_templates_find(templates, json_text_at(answer, "template"))->digest, "cpu",
                  cpu.model, "compiler", compiler, "cflags", "", "time_ms", 2.0, "error", 1e-7));
    return with_changes(record, changes);
}

void append_file(const char *path, const char *text) {
    FILE *file = fopen(path, "a");
    g_assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}
