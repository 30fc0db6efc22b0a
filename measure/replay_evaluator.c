#include "measure/replay_evaluator.h"

typedef struct {
    at_evaluator base;
    const at_recording *recording;
    GQueue pending;
} replay_evaluator;

static void submit(at_evaluator *self, at_trial *trial) {
    g_queue_push_tail(&((replay_evaluator *)self)->pending, trial);
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    (void)best, (void)error;
    replay_evaluator *e = (replay_evaluator *)self;
    at_trial *trial = g_queue_pop_head(&e->pending);
    at_reading reading = at_recording_find(e->recording, trial->config);
    trial->cost = reading.ms;
    if (reading.status != AT_OK)
        at_trial_fail(trial, reading.status, "as recorded");
    return trial;
}

static void abandon(at_evaluator *self) {
    g_queue_clear_full(&((replay_evaluator *)self)->pending, (GDestroyNotify)at_trial_free);
}

static void free_evaluator(at_evaluator *self) {
    abandon(self);
    g_free(self);
}

at_evaluator *at_replay_evaluator_new(const at_recording *recording, guint width) {
    replay_evaluator *e = g_new(replay_evaluator, 1);
    *e = (replay_evaluator){
        {width, submit, collect, abandon, .free = free_evaluator}, recording, G_QUEUE_INIT};
    return &e->base;
}
