/*
 * Where `check`, `audit` and `report` write: --log-file, or else stdout, in any --format.
 * Callers say what they found and need not know the format. Nothing is filtered here: apply
 * shim/common/filter/filter.h first. Everything is borrowed for the call alone. For one thread at a
 * time. A failure to write is kept, and reported by output_close().
 */
#pragma once

#include "shim/cli/output/rows.h"

struct output;

/* `command` is "check", "audit" or "report". It keeps the options. NULL if it cannot write. */
struct output *output_open(const struct options *options, const char *command, struct error *error);

/* Ends the document and frees the output. False if any of it was lost. Safe on NULL. */
bool output_close(struct output *output, struct error *error);

/* Frees an output to which nothing has been given, and writes no document. Safe on NULL. */
void output_discard(struct output *output);

/*
 * Text for people, such as a table, which only the text format shows. It is written as it is, so
 * put names through escape_terminal(), and use colour only if output_style() allows it.
 */
void output_text(struct output *output, const struct text *text);
const struct record_style *output_style(const struct output *output);

/* All the verdicts, once, before any finding. Text prints them as an aligned table. */
void output_verdicts(struct output *output, const struct verdict_record *verdicts, size_t count);

/* Fills in `kernel` if there is only a `symbol`. SARIF has a limit, so it needs the most severe
 * first. */
void output_finding(struct output *output, const struct finding *finding);

void output_merged_finding(struct output *output, const struct finding *finding,
                           const struct seen_by *seen_by);

/* One entry of the inventory. */
void output_kernel(struct output *output, const char *object, const struct code_image *image,
                   const struct code_kernel *kernel);
void output_kernel_row(struct output *output, const struct kernel_record *row);

/* Text shows no rows: draw a table with output_text(). Always give the rows of libraries. */
void output_support(struct output *output, const struct support_row *row);

/* Something that could not be read, for the record. The caller also says it on stderr. */
void output_trouble(struct output *output, const char *object, const char *message);

/* `count` is how many processes reported it. */
void output_event(struct output *output, const struct event *event, uint64_t count);

/* One for each GPU, in any order with the findings. Only HTML, Markdown and jsonl show it. */
void output_memory(struct output *output, const struct memory_record *memory);

/* Once, last. `coverage` may be NULL. */
void output_summary(struct output *output, const struct summary *summary,
                    const struct coverage *coverage);
