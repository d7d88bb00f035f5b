/* One call to a library, as the tables describe it and the models see it. */
#pragma once

#include <cuda.h>

#include "policy/base/base.h"
#include "shim/dryrun/libraries/exports.h"

enum {
    MOST_PARAMETERS = 40,
    MIB = 1 << 20
};

/* How a call ends. Each library has its own numbers for these. */
enum outcome {
    DONE,
    NOT_STARTED, /* no handle, or no device */
    NO_MEMORY,
    BAD_ARGUMENT,
    NO_CODE, /* for this device */
    NOT_SUPPORTED,
    FAILED, /* the driver refused the work */
    OUTCOME_COUNT
};

enum role {
#define ROLE(constant, word) ROLE_##constant,
#include "shim/dryrun/libraries/roles.def"
#undef ROLE
    ROLE_COUNT
};

struct parameter {
    enum role role;
    int32_t value; /* 0 if the table gives none */
    char name[16];
};

struct call;

/* Does what the roles cannot say. It runs before they fill their outputs, which its failure stops.
 */
typedef enum outcome model(struct call *call);

/* A table row, parsed. */
struct signature {
    enum {
        ANSWER_MODELLED,
        ANSWER_REAL, /* NVIDIA's function needs no GPU */
        ANSWER_UNMODELLED
    } answer;
    model *model;
    atomic_bool said; /* that the call, or a use of it, is not modelled */
    size_t count;
    struct parameter parameters[MOST_PARAMETERS];
};

struct call {
    const struct export *export;
    struct signature *signature;
    uint64_t arguments[MOST_PARAMETERS]; /* for a structure, its address */
    struct handle *handle;               /* NULL if the call takes none */
    CUstream stream;
    int64_t size;  /* a model sets it for the roles `int` and `size` */
    bool launches; /* the real call would launch kernels */
};

/* The argument with this @name. An int is 32 bits wide; `absent` is for a row that lacks the name.
 */
int32_t call_int(const struct call *call, const char *name);
int32_t call_int_or(const struct call *call, const char *name, int32_t absent);
int64_t call_long(const struct call *call, const char *name);
float call_float(const struct call *call, const char *name);
void *call_pointer(const struct call *call, const char *name);

/* Stores through the pointer with this @name, unless it is NULL. */
void call_put_int(const struct call *call, const char *name, int32_t value);
void call_put_long(const struct call *call, const char *name, int64_t value);
void call_put_pointer(const struct call *call, const char *name, const void *value);

/* The call would have written a result to this device memory. NULL is ignored. */
void call_written(struct call *call, const void *address);

/* Whether the function's name holds `part`. */
bool call_named(const struct call *call, const char *part);

/* Says once that this use of the call is not modelled. Returns NOT_SUPPORTED. */
enum outcome call_unmodelled(const struct call *call, const char *use);

/* Another function of the real library, which must need no GPU. Never NULL. */
void *call_find_real(const struct call *call, const char *name);

/* Calls it. Every argument must be an int or a pointer, or be cast to its full width. */
#define CALL_REAL(call, name, ...)                                                                 \
    ((int32_t (*)(const void *, ...))call_find_real(call, name))(__VA_ARGS__)

const char *library_name(enum library_id id);

/* The real library's version, from its GetProperty call: major * `major_unit` + minor * 100 +
 * patch. */
int32_t call_real_version(const struct call *call, const char *get_property, int32_t major_unit);
