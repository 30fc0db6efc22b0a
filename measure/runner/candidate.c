#include "measure/runner/candidate.h"

#include "measure/runner/operands.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 64 };

static const double least_sample_ms = 0.02;

static struct {
    candidate shown;
    const candidate_setting *setting;
    const struct at_variant *variant;
    buffer packed, workspace;
    placement where;
    void *arguments[AT_RUNNER_ARGUMENTS];
} now;

bool candidate_has_room(const candidate_setting *setting, size_t workspace, size_t packed) {
    return (double)workspace + (double)packed <= setting->memory_limit ||
           reject("out_of_memory it needs %" SIZE " bytes of workspace and %" SIZE
                  " of packed weights, and only %.0f are free",
                  workspace, packed, setting->memory_limit);
}

static bool prepare_run(placement where, int poison) {
    now.where = SYSTEM_IS_BOARD ? AT_END : where; /* it has room for one placement */
    if (!operands_prepare(now.where, poison, now.arguments))
        return false;
    if (now.setting->weights >= 0)
        now.arguments[now.setting->weights] = now.packed.data;
    memset(now.workspace.data, poison, now.workspace.size);
    return true;
}

static double run(long calls) {
    uint64_t ticks = 0;
    for (long left = calls, together; left > 0; left -= together) {
        together = operands_restore(now.where) ? 1 : left;
        if (now.setting->cold && now.setting->weights >= 0)
            system_evict(now.packed.data, now.packed.size);
        else if (now.setting->cold && now.setting->harness->whole_reference)
            operands_evict(now.where);
        uint64_t start = system_ticks();
        for (long i = 0; i < together; i++)
            now.variant->call(now.arguments, now.workspace.data);
        ticks += system_ticks() - start;
    }
    return now.variant->cost ? now.variant->cost()
                             : fmax((double)ticks, 1) * system_tick_cost() / (double)calls;
}

static bool judge(double *error) {
    return buffer_check_margins(&now.workspace) && operands_judge(now.where, error);
}

static bool pack(size_t size) {
    if (!buffer_place(&now.packed, "the packed weights", size, ALIGNMENT, AT_END))
        return false;
    memset(now.packed.data, 0xFF, size);
    now.variant->pack(operands_original(now.setting->weights), now.packed.data);
    buffer_protect(&now.packed, false);
    return buffer_check_margins(&now.packed);
}

static double read_clock(void) {
    return (double)system_ticks() * system_tick_cost();
}

const candidate *candidate_on_cpu(const candidate_setting *setting,
                                  const struct at_variant *variant, bool repack) {
    now.setting = setting;
    now.variant = variant;
    if (variant->clock)
        *variant->clock = read_clock;
    size_t workspace = variant->workspace_size ? variant->workspace_size() : 0;
    size_t packed = variant->pack ? variant->packed_size() : 0;
    if (!candidate_has_room(setting, workspace, packed) ||
        !buffer_place(&now.workspace, "the workspace", workspace, ALIGNMENT, AT_END) ||
        (variant->pack && repack && !pack(packed)))
        return NULL;
    now.shown = (candidate){prepare_run,
                            run,
                            judge,
                            now.packed.size,
                            workspace,
                            variant->cost || SYSTEM_IS_BOARD,
                            setting->cold ? 0 : least_sample_ms};
    return &now.shown;
}
