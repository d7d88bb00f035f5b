#include "shim/dryrun/libraries/tables.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/dryrun/libraries/models.h"

/*
 * A pattern is as in the shell, with extglob. The first row that matches counts.
 *   REAL(pattern)                 NVIDIA's own function runs
 *   CALL(pattern, roles)          the roles (roles.def) say all that there is to do
 *   MODEL(pattern, model, roles)  and this function does the rest
 */
static const struct row {
    const char *pattern;
    const char *roles;
    model *model;
} rows[] = {
#define REAL(pattern) {pattern, NULL, NULL},
#define CALL(pattern, roles) {pattern, roles, NULL},
#define MODEL(pattern, model, roles) {pattern, roles, model},
#include "shim/dryrun/libraries/cublas.def"
#include "shim/dryrun/libraries/cublaslt.def"
#include "shim/dryrun/libraries/cudnn.def"
#include "shim/dryrun/libraries/cufft.def"
#include "shim/dryrun/libraries/curand.def"
#include "shim/dryrun/libraries/cusolver.def"
#include "shim/dryrun/libraries/cusparse.def"
#include "shim/dryrun/libraries/nccl.def"
};

static const char *const role_words[] = {
#define ROLE(constant, word) word,
#include "shim/dryrun/libraries/roles.def"
#undef ROLE
};

/* ROLE[=VALUE][@NAME]. Returns where it ends. */
static const char *parse_parameter(const char *word, struct parameter *parameter)
{
    const size_t length = strcspn(word, "=@ ");
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (strlen(role_words[role]) == length && strncmp(role_words[role], word, length) == 0)
            parameter->role = role;
    }
    const char *rest = word + length;
    if (*rest == '=')
        parameter->value = (int32_t)strtol(rest + 1, NULL, 10);
    rest += strcspn(rest, "@ ");
    if (*rest == '@')
        snprintf(parameter->name, sizeof parameter->name, "%.*s", (int)strcspn(rest + 1, " "),
                 rest + 1);
    return rest + strcspn(rest, " ");
}

static void parse_row(const struct row *row, struct signature *signature)
{
    signature->answer = row->roles ? ANSWER_MODELLED : ANSWER_REAL;
    signature->model = row->model;
    for (const char *at = row->roles; at && *at && signature->count < MOST_PARAMETERS;) {
        at = parse_parameter(at, &signature->parameters[signature->count++]);
        at += strspn(at, " ");
    }
}

struct signature *tables_signature(struct export *export)
{
    struct signature *earlier = export->signature;
    struct signature *signature = earlier ? NULL : calloc(1, sizeof *signature);
    if (!signature)
        return earlier;
    signature->answer = ANSWER_UNMODELLED;
    for (size_t i = 0; i < COUNT_OF(rows) && signature->answer == ANSWER_UNMODELLED; i++) {
        if (fnmatch(rows[i].pattern, export->name, FNM_EXTMATCH) == 0)
            parse_row(&rows[i], signature);
    }
    if (atomic_compare_exchange_strong(&export->signature, &earlier, signature))
        return signature;
    free(signature); /* another thread was first */
    return earlier;
}
