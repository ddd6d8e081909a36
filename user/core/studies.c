#include "core/studies.h"

#include "core/runtimes.h"

static void free_study(void *study)
{
    ((struct nmt_study *)study)->free(study);
}

GPtrArray *nmt_studies_begin(struct nmt_process *process, bool is_for_census)
{
    GPtrArray *studies = NULL;

    for (guint i = 0; process->handle && i < process->runtimes->len; i++) {
        const struct nmt_runtime *runtime = nmt_runtime_at(process, i);
        struct nmt_study *study = runtime->study ? runtime->study(process, is_for_census) : NULL;

        if (study && !studies)
            studies = g_ptr_array_new_with_free_func(free_study);
        if (study)
            g_ptr_array_add(studies, study);
    }
    return studies;
}

void nmt_studies_run(const GPtrArray *studies, const struct nmt_handle *handle,
                     const struct nmt_reading *reading)
{
    struct nmt_reading *own =
        studies && !reading ? handle->type->read(handle, NMT_READ_PRESENT, NULL) : NULL;

    reading = own ? own : reading;
    for (guint i = 0; studies && reading && reading->resident && i < studies->len; i++) {
        struct nmt_study *study = studies->pdata[i];

        study->run(study, handle, reading);
    }
    nmt_reading_free(own);
}

void nmt_studies_finish(const GPtrArray *studies, struct nmt_process *process)
{
    for (guint i = 0; studies && i < studies->len; i++)
        ((struct nmt_study *)studies->pdata[i])->finish(studies->pdata[i], process);
}

void nmt_studies_make(struct nmt_process *process, const struct nmt_reading *reading,
                      bool is_for_census)
{
    g_autoptr(GPtrArray) studies = nmt_studies_begin(process, is_for_census);

    nmt_studies_run(studies, process->handle, reading);
    nmt_studies_finish(studies, process);
}
