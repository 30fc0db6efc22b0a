/* Sharing a grid of jobs among threads, with no barrier and no shared memory. Before including
 * this, a template declares the grid: `let ROW_JOBS` and `let COLUMN_JOBS`. It defines
 * `run_part`, which is called once for each part, however few threads there turn out to be. */
#pragma once

#include "basics.h"

#pragma autotune knob ROW_PARTS split(THREADS) runtime default THREADS
#pragma autotune knob COLUMN_PARTS split(THREADS) runtime default 1
#pragma autotune let PARTS = ROW_PARTS * COLUMN_PARTS
#pragma autotune require PARTS <= THREADS && ROW_PARTS <= ROW_JOBS && COLUMN_PARTS <= COLUMN_JOBS

/* The busiest part's share of the grid, and the cycles that it takes to start a team. */
#pragma autotune let ROW_SHARE = 1.0 * ceil_div(ROW_JOBS, ROW_PARTS) / ROW_JOBS
#pragma autotune let COLUMN_SHARE = 1.0 * ceil_div(COLUMN_JOBS, COLUMN_PARTS) / COLUMN_JOBS
#pragma autotune let TEAM_CYCLES = PARTS > 1 ? 3000 + 200 * PARTS : 0

typedef struct {
    idx first, end;
} span;

INLINE span share(idx jobs, idx parts, idx part) {
    return (span){(idx)((int64_t)jobs * part / parts), (idx)((int64_t)jobs * (part + 1) / parts)};
}

NOINLINE void run_part(const void *shared, span rows, span columns, idx part);

static void run_team(const void *shared) {
#if THREADS > 1
#ifdef _OPENMP
    /* Sharing out by hand saves the half microsecond that `omp for` takes. */
    extern int omp_get_thread_num(void), omp_get_num_threads(void);
    if (PARTS > 1) {
#pragma omp parallel num_threads(PARTS) firstprivate(shared)
        for (idx part = omp_get_thread_num(); part < PARTS; part += omp_get_num_threads())
            run_part(shared, share(ROW_JOBS, ROW_PARTS, part / COLUMN_PARTS),
                     share(COLUMN_JOBS, COLUMN_PARTS, part % COLUMN_PARTS), part);
        return;
    }
#endif
#endif
    run_part(shared, (span){0, ROW_JOBS}, (span){0, COLUMN_JOBS}, 0);
}
