/*
 * The records that a live run, a dry run, an audit and a report all print. A record borrows its
 * strings, which may hold any bytes. NULL and NO_NUMBER mean that a field does not apply.
 */
#pragma once

#include "policy/base/text.h"
#include "policy/code/common/image.h"
#include "policy/rules/launch.h"
#include "shim/common/options/options.h"

/* Raised only when a field changes its meaning or goes. New fields and types do not raise it. */
enum {
    RECORD_SCHEMA = 1
};

/* Which process wrote a record, and when. */
struct origin {
    int64_t time_ms; /* since 1970 */
    const char *host;
    int64_t pid;
    int64_t rank;
};

/* Why a device is being judged. */
enum device_role {
    ROLE_RUNNING,
    ROLE_SIMULATED,
    ROLE_TARGET
};

struct frame {
    const char *function;
    const char *file;
    int64_t line;
    const char *object;
    int64_t offset;
};

struct finding {
    enum rule_id rule;
    enum severity severity;
    const char *device;
    int64_t device_number;
    enum device_role role;
    const char *kernel; /* demangled */
    const char *symbol;
    const char *object; /* a path */
    const char *api;
    const struct launch *launch;
    int64_t actual;
    int64_t limit;
    uint64_t count;
    const char *message;
    const char *effect;
    const char *fix;
    const struct frame *stack; /* innermost first */
    size_t stack_depth;
};

/* Borrows the verdict's words. The count is 1, and all that a verdict lacks does not apply. */
struct finding finding_of(const struct verdict *verdict);

/* "running", "simulated" or "target". */
const char *device_role_name(enum device_role role);

/* What a reader must know before acting on a live call judged for a target; otherwise NULL. */
const char *finding_caveat(const struct finding *finding);

struct start_record {
    const struct device *devices;
    size_t device_count;
    int64_t driver;      /* its CUDA version (13000), or NO_NUMBER */
    const char *options; /* those not at their default, as CUVET_OPTIONS spells them */
    bool dry_run;        /* kernels are checked and not executed */
    bool cupti;          /* runtime calls are watched through CUPTI */
};

struct name_list {
    const char *const *items;
    size_t count;
};

struct summary {
    bool final;
    bool dry_run;
    uint64_t launches;
    uint64_t graph_launches;
    uint64_t allocations;
    uint64_t errors; /* distinct findings, as are the next two */
    uint64_t warnings;
    uint64_t suppressed;
    uint64_t substituted;
    uint64_t peak_memory;            /* with --target: the most bytes live on one GPU; else 0 */
    uint64_t repeats;                /* occurrences folded into an earlier finding */
    struct name_list never_ran;      /* kernels that were tried and refused every time */
    struct name_list never_launched; /* with --only-object: its kernels that nothing tried */
    struct name_list unchecked;      /* what went unseen, a sentence each */
    struct name_list unused_suppressions;
};

/* Something that cuvet did, or that went wrong inside it. */
struct event {
    const char *action; /* "fallback", "substitute", "repair" or "trouble" */
    const char *kernel;
    const char *symbol;
    const char *object;
    const char *message;
};

/* One kernel in one image. */
struct kernel_record {
    const char *kernel; /* demangled */
    const char *symbol;
    const char *object;
    const char *kind; /* "cubin" or "ptx" */
    const char *arch; /* "sm_90a" */
    int64_t registers;
    int64_t shared;
    bool atomics_known;
    struct name_list atomics;
};

/* A row, and the memory that it borrows from. Close it even if describing failed. */
struct kernel_description {
    struct kernel_record row;
    struct text name;
    struct phrase arch;
    const char **forms;
};

/* False if memory ran out. */
bool kernel_describe(struct kernel_description *described, const char *object,
                     const struct code_image *image, const struct code_kernel *kernel);
void kernel_description_close(struct kernel_description *described);

/* How to write records: as FORMAT_TEXT or FORMAT_JSONL, and from a process or (NULL) not. */
struct record_style {
    enum log_format format;
    bool colour;
    const struct origin *origin;
    bool merged; /* in text, a count over 1 is a total to show in full, not a repeat to mention */
};

/* Each appends one whole record, with its closing newline. Safe on a small stack. */
void record_finding(struct text *out, const struct record_style *style,
                    const struct finding *finding);
void record_start(struct text *out, const struct record_style *style,
                  const struct start_record *start);
void record_summary(struct text *out, const struct record_style *style,
                    const struct summary *summary);
void record_event(struct text *out, const struct record_style *style, const struct event *event);
void record_kernel_row(struct text *out, const struct record_style *style,
                       const struct kernel_record *row);

/*
 * Appends the demangled name, without a return type, or the symbol itself if it is not a C++ name.
 * Takes no lock, and works on a stack of its own, so it is safe from any thread.
 */
void record_demangle(struct text *out, const char *symbol);

/* `kernel` if there is one; else the symbol, demangled into `storage`; else NULL. */
const char *record_kernel_name(struct text *storage, const char *kernel, const char *symbol);
