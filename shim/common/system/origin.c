#include "shim/common/system/origin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct host_name origin_host(void)
{
    struct host_name name = {""};
    gethostname(name.text, sizeof name.text - 1);
    return name;
}

int64_t origin_rank(void)
{
    /* Innermost launcher first: srun or mpirun starts one torchrun per node.
     */
    static const char *const variables[] = {
        "RANK",     "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK",
        "PMI_RANK", "PALS_RANKID",          "SLURM_PROCID",        "JOB_COMPLETION_INDEX",
    };
    /* But Kubernetes operators set RANK for a whole pod, in which mpirun may start many. */
    const bool by_mpirun = getenv("OMPI_COMM_WORLD_RANK") && !getenv("LOCAL_RANK");
    for (size_t i = by_mpirun; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        char *end;
        const int64_t rank = value ? strtoll(value, &end, 10) : UNKNOWN;
        if (rank >= 0 && rank <= INT32_MAX && end != value && !*end)
            return rank;
    }
    return UNKNOWN;
}

void origin_fill_in(struct text *out, const char *pattern)
{
    for (; *pattern; pattern++) {
        const bool is_placeholder = *pattern == '%' && pattern[1];
        pattern += is_placeholder;
        if (!is_placeholder || *pattern == '%')
            text_append(out, pattern, 1);
        else if (*pattern == 'p')
            text_printf(out, "%d", getpid());
        else if (*pattern == 'h')
            text_puts(out, origin_host().text);
        else
            text_printf(out, "%" PRId64, max64(origin_rank(), 0));
    }
}
