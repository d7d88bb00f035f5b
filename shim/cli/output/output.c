#include "shim/cli/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "shim/cli/common/replacement.h"
#include "shim/cli/output/format.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/terminal.h"

enum {
    FLUSH_AT = 64 << 10
};

static void flush(struct output *output, size_t least)
{
    struct text *pending = &output->pending;
    if (pending->size < least && !pending->failed)
        return;
    if (pending->failed && !output->write_error)
        output->write_error = ENOMEM;
    if (!output->write_error &&
        (fwrite(text_string(pending), 1, pending->size, output->file) != pending->size ||
         fflush(output->file)))
        output->write_error = errno;
    text_clear(pending);
}

/* Text goes out at once, so that it keeps its place among the lines on stderr. */
static void wrote(struct output *output)
{
    flush(output, output->style.format == FORMAT_TEXT ? 0 : FLUSH_AT);
}

static bool finish(struct output *output, struct error *error)
{
    if (output->file && output->file != stdout && fclose(output->file) && !output->write_error)
        output->write_error = errno;
    const int failure = output->write_error;
    if (failure) {
        replacements_abandon();
        error_write(error, "cannot write %s: %s",
                    output->path.size ? output->path.data : "the output", strerror(failure));
    }
    text_close(&output->path);
    text_close(&output->pending);
    free(output);
    return !failure;
}

/* The file replaces any old one when the command ends. NULL, with errno, if it cannot be made. */
static FILE *open_file(const char *path)
{
    const int fd = replacement_open(path);
    return fd < 0 ? NULL : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
}

struct output *output_open(const struct options *options, const char *command, struct error *error)
{
    static const struct output_format *const formats[] = {
        [FORMAT_TEXT] = &output_as_text,         [FORMAT_JSONL] = &output_as_jsonl,
        [FORMAT_SARIF] = &output_as_sarif,       [FORMAT_HTML] = &output_as_html,
        [FORMAT_MARKDOWN] = &output_as_markdown, [FORMAT_JUNIT] = &output_as_junit};
    struct output *output = malloc(sizeof *output);
    if (!output) {
        error_write(error, "out of memory");
        return NULL;
    }
    *output = (struct output){.format = formats[options->format],
                              .options = options,
                              .command = command,
                              .style = {.format = options->format, .merged = true},
                              .inventory = options->kernels,
                              .targets = options->targets,
                              .file = stdout,
                              .json = {.out = &output->pending}};
    if (options->log_file) {
        origin_fill_in(&output->path, options->log_file);
        output->file = output->path.failed ? NULL : open_file(output->path.data);
    }
    if (!output->file || (output->format->begin && !output->format->begin(output))) {
        output->write_error = output->file ? ENOMEM : errno;
        finish(output, error);
        return NULL;
    }
    output->style.colour =
        options->format == FORMAT_TEXT && terminal_has_colour(fileno(output->file));
    return output;
}

bool output_close(struct output *output, struct error *error)
{
    if (!output)
        return true;
    if (output->format->end)
        output->format->end(output);
    flush(output, 0);
    return finish(output, error);
}

void output_discard(struct output *output)
{
    if (!output)
        return;
    replacements_abandon();
    finish(output, NULL);
}

const struct record_style *output_style(const struct output *output)
{
    return &output->style;
}

void output_text(struct output *output, const struct text *text)
{
    if (output->style.format != FORMAT_TEXT)
        return;
    text_append(&output->pending, text->data, text->size);
    output->pending.failed |= text->failed;
    wrote(output);
}

void output_verdicts(struct output *output, const struct verdict_record *verdicts, size_t count)
{
    if (count)
        output->format->verdicts(output, (struct verdict_list){verdicts, count});
    wrote(output);
}

void output_finding(struct output *output, const struct finding *finding)
{
    output_merged_finding(output, finding, NULL);
}

void output_merged_finding(struct output *output, const struct finding *finding,
                           const struct seen_by *seen_by)
{
    struct text name = {0};
    struct finding named = *finding;
    named.kernel = record_kernel_name(&name, finding->kernel, finding->symbol);
    /* Each dry run of a check knows only its own device, and not the other targets. */
    struct verdict reworded = {.actual = finding->actual};
    if (finding->rule == RULE_SHARED_MEMORY_LIMIT && finding->fix && output->targets.count) {
        verdict_fix(&reworded, "%s", finding->fix);
        launch_offer_targets(&reworded, output->targets.items, output->targets.count);
        named.fix = reworded.fix;
    }
    output->format->finding(output, &named, seen_by);
    text_close(&name);
    wrote(output);
}

void output_kernel(struct output *output, const char *object, const struct code_image *image,
                   const struct code_kernel *kernel)
{
    if (!output->format->kernel)
        return;
    struct kernel_description described;
    if (kernel_describe(&described, object, image, kernel))
        output->format->kernel(output, &described.row);
    else
        output->pending.failed = true;
    kernel_description_close(&described);
    flush(output, FLUSH_AT);
}

void output_kernel_row(struct output *output, const struct kernel_record *row)
{
    if (output->format->kernel)
        output->format->kernel(output, row);
    flush(output, FLUSH_AT);
}

/* Whether rows of kernels are written: in html, and in jsonl with --kernels. */
static bool wants_kernel_rows(const struct output *output)
{
    return output->style.format == FORMAT_HTML ||
           (output->style.format == FORMAT_JSONL && output->inventory);
}

void output_support(struct output *output, const struct support_row *row)
{
    if (!output->format->support || ((row->symbol || row->kernel) && !wants_kernel_rows(output)))
        return;
    struct text name = {0};
    struct support_row named = *row;
    named.kernel = record_kernel_name(&name, row->kernel, row->symbol);
    output->format->support(output, &named);
    text_close(&name);
    wrote(output);
}

void output_trouble(struct output *output, const char *object, const char *message)
{
    const struct event event = {.action = "trouble", .object = object, .message = message};
    if (output->style.format != FORMAT_TEXT || output->file != stdout)
        output_event(output, &event, 1);
}

void output_event(struct output *output, const struct event *event, uint64_t count)
{
    output->format->event(output, event, count);
    wrote(output);
}

void output_memory(struct output *output, const struct memory_record *memory)
{
    if (output->format->memory)
        output->format->memory(output, memory);
    wrote(output);
}

void output_summary(struct output *output, const struct summary *summary,
                    const struct coverage *coverage)
{
    output->format->summary(output, summary, coverage);
    wrote(output);
}
