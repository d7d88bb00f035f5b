/* Where an audit's findings go: through the filter, to the output, and into the exit status. */
#pragma once

#include "shim/cli/audit/collected.h"
#include "shim/cli/audit/progress.h"
#include "shim/cli/output/output.h"
#include "shim/common/filter/filter.h"

struct results {
    const struct options *options;
    struct device_list devices;
    struct device judged[AUDIT_DEVICES]; /* those, and then any reference */
    const char *device_names[AUDIT_DEVICES];
    struct filter *filter;
    struct output *output;
    struct collected collected;
    struct progress progress;
    struct summary summary;
    const char *object; /* the library being concluded */
    bool is_bare;
    size_t libraries;
    size_t left_out; /* files that --only-object kept from being read */
    size_t unread;
    bool fails;
    bool had_error;
};

/* It borrows the options and devices. On failure it has said why, and there is nothing to close. */
bool results_open(struct results *results, const struct options *options,
                  struct device_list devices);

/* Writes the end of the report and returns the exit status. */
int results_close(struct results *results);

void results_library(struct results *results, const char *object, bool is_bare,
                     struct library *library);

/* A library with no GPU code, which is linked with a library of the toolkit. */
void results_host_library(struct results *results, const char *object, struct library *library);

/* Looks for signs of code that is compiled at run time. `bytes` are as unseen_in() takes them. */
void results_look_for_unseen(struct results *results, const char *object, struct span bytes);

/*
 * Something could not be read. In what the user `named` that makes the exit status 2; in what was
 * only found in a folder it is an `unchecked` finding.
 */
void results_unread(struct results *results, const char *object, bool named, const char *reason);

/* Says on stderr that a named file has no GPU code. */
void results_nothing_in(struct results *results, const char *path);
