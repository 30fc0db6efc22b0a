#include "measure/docket.h"

void at_docket_add(at_docket *docket, at_trial *trial, gpointer build) {
    g_queue_push_tail(&docket->pending, g_memdup2(&(at_pending){trial, build}, sizeof(at_pending)));
}

void at_docket_post(at_docket *docket, at_pending *p) {
    p->errand->is_done = !p->errand->entrants->len;
    if (!p->errand->is_done)
        docket->site->post(docket->site, p->errand);
}

at_pending *at_docket_find_done(at_docket *docket) {
    for (GList *link = docket->pending.head; link; link = link->next) {
        at_pending *p = link->data;
        if (p->errand && p->errand->is_done)
            return p;
    }
    return NULL;
}

at_trial *at_docket_take(at_docket *docket, at_pending *pending) {
    g_autofree at_pending *p = pending;
    g_queue_remove(&docket->pending, p);
    if (p->errand && !p->errand->is_done)
        docket->site->withdraw(docket->site, p->errand);
    g_clear_pointer(&p->errand, at_errand_free);
    return p->trial;
}

void at_docket_size_up(const at_docket *docket, guint builds, at_evaluator *evaluator) {
    const at_site *site = docket->site;
    evaluator->width = MAX(builds, site->devices / 2);
    evaluator->devices = site->devices;
    evaluator->lead = at_site_is_remote(site) ? site->backlog + builds : 0;
}
