#include "tuner/archive.h"

#include <math.h>

enum { TOURNAMENT = 4 };

at_archive *at_archive_new(guint capacity) {
    at_archive *archive = g_new(at_archive, 1);
    *archive =
        (at_archive){g_ptr_array_new_with_free_func((GDestroyNotify)at_sample_free), capacity};
    return archive;
}

void at_archive_free(at_archive *archive) {
    g_ptr_array_unref(archive->samples);
    g_free(archive);
}

/* The least missed trial is one that many better ones share a build with; else a poor one. */
static guint choose_victim(const at_archive *archive, GRand *rand) {
    guint victim = 0, victim_score = 0;
    for (int round = 0; round < TOURNAMENT; round++) {
        guint index = g_rand_int_range(rand, 1, (gint32)archive->capacity), score = index;
        guint64 build = at_archive_sample(archive, index)->build;
        for (guint better = 0; better < index; better++)
            score += at_archive_sample(archive, better)->build == build ? archive->capacity : 0;
        if (score > victim_score) {
            victim = index;
            victim_score = score;
        }
    }
    return victim;
}

void at_archive_add(at_archive *archive, const at_config *config, double loss, GRand *rand) {
    if (archive->samples->len == archive->capacity)
        g_ptr_array_remove_index(archive->samples, choose_victim(archive, rand));
    at_sample *sample = at_sample_new(at_config_copy(config));
    sample->loss = isnan(loss) ? INFINITY : loss;
    guint place = archive->samples->len;
    while (place > 0 && at_archive_sample(archive, place - 1)->loss > sample->loss)
        place--;
    g_ptr_array_insert(archive->samples, (gint)place, sample);
    archive->learnt++;
}

const at_config *at_archive_pick(const at_archive *archive, GRand *rand) {
    guint count = archive->samples->len;
    return count ? at_archive_sample(archive, (guint)(pow(g_rand_double(rand), 4) * count))->config
                 : NULL;
}
