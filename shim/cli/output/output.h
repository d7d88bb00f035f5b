/*
 * Where `audit` and `report` write: --log-file, or else stdout, as text, jsonl, sarif or html.
 * Callers say what they found and need not know the format. Nothing is filtered here: apply
 * shim/common/filter/filter.h first. Everything is borrowed for the call alone. For one thread at a
 * time. A failure to write is kept, and told by output_close().
 */
#pragma once

#include "policy/audit/support.h"
#include "shim/common/record/record.h"

struct output;

/* `command` is "audit" or "report". NULL if the file cannot be written. */
struct output *output_open(const struct options *options, const char *command, struct error *error);

/* Ends the document and frees the output. False if any of it was lost. Safe on NULL. */
bool output_close(struct output *output, struct error *error);

/*
 * Text for people, such as a table, which only the text format shows. It is written as it is, so
 * put names through escape_terminal(), and use colour only if output_style() allows it.
 */
void output_text(struct output *output, const struct text *text);
const struct record_style *output_style(const struct output *output);

/* Fills in `kernel` if there is only a `symbol`. */
void output_finding(struct output *output, const struct finding *finding);

/* Which processes saw a finding. */
struct spread {
    uint64_t processes;
    const char *ranks; /* "0-3,7", or NULL */
    struct name_list hosts;
    int64_t first_ms; /* since 1970, or NO_NUMBER */
    int64_t last_ms;
    bool at_least; /* the finding may have occurred more often than its count says */
};

void output_merged_finding(struct output *output, const struct finding *finding,
                           const struct spread *spread);

/* One entry of the inventory. */
void output_kernel(struct output *output, const char *object, const struct code_image *image,
                   const struct code_kernel *kernel);
void output_kernel_row(struct output *output, const struct kernel_record *row);

/* As records spell it: "native", "jit"... */
const char *support_name(enum support support);

/* A row of the matrix: one kernel or, with no symbol, a whole library. */
struct support_row {
    const char *object;
    const char *symbol;
    const char *kernel;         /* NULL: demangled from the symbol */
    const char *const *devices; /* spelt as the findings' `device` is, to join the two */
    const enum support *cells;  /* one for each device */
    size_t count;
};

/* Text shows no rows: draw a table with output_text(). Always give the rows of libraries. */
void output_support(struct output *output, const struct support_row *row);

/* Something that could not be read, for the record. The caller also says it on stderr. */
void output_trouble(struct output *output, const char *object, const char *message);

/* `count` is how many processes told of it. */
void output_event(struct output *output, const struct event *event, uint64_t count);

/* What `report` read. */
struct coverage {
    uint64_t processes;
    uint64_t unfinished; /* those that wrote no final summary */
    uint64_t hosts;
    struct name_list devices;
};

/* Once, last. `coverage` may be NULL. */
void output_summary(struct output *output, const struct summary *summary,
                    const struct coverage *coverage);
