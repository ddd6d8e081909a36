#include "core/reading.h"

void nmt_reading_free(struct nmt_reading *reading)
{
    if (!reading)
        return;
    g_clear_pointer(&reading->vmas, g_array_unref);
    g_clear_pointer(&reading->resident, g_array_unref);
    g_clear_pointer(&reading->stacks, g_array_unref);
    g_clear_pointer(&reading->patches, g_array_unref);
    g_clear_pointer(&reading->heaps, g_array_unref);
    g_clear_pointer(&reading->studies, g_ptr_array_unref);
    g_free(reading->cgroup.path);
    nmt_inheritance_clear(&reading->inheritance);
    g_free(reading->comm);
    g_free(reading->cmdline);
    g_free(reading);
}
