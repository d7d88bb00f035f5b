/*
 * One self-contained page: html/page.html, with its style, its script and the data put in. The
 * data is a JSON array that html/model.js reads. Long kernel names recur for every image and
 * device, so each string is an item of its own, once, and later items give its number.
 */
#include <stdlib.h>

#include "shim/cli/common/string_table.h"
#include "shim/cli/output/format.h"
#include "shim/common/record/identity.h"
#include "shim/common/record/short_name.h"

extern const char html_page[], html_style[], html_model[], html_verdicts[], html_memory[],
    html_view[];

enum {
    NAME_WIDTH = 110 /* of a kernel in a list */
};

struct page {
    struct string_table strings;
    struct text item_text; /* held back until the strings that it brings have been written */
    struct json_writer item;
    const char *rest; /* of the template */
};

/* Copies the template up to a placeholder, and steps over that. */
static void copy_until(struct output *output, const char *placeholder)
{
    struct page *page = output->state;
    const char *at = strstr(page->rest, placeholder);
    text_append(&output->pending, page->rest, (size_t)(at - page->rest));
    page->rest = at + strlen(placeholder);
}

static struct json_writer *begin_item(struct output *output, const char *tag)
{
    struct page *page = output->state;
    text_clear(&page->item_text);
    page->item = (struct json_writer){.out = &page->item_text, .in_script = true};
    text_puts(&page->item_text, ",\n");
    jw_open(&page->item, NULL, '[');
    jw_string(&page->item, NULL, tag);
    return &page->item;
}

static void end_item(struct output *output)
{
    struct page *page = output->state;
    jw_close(&page->item, ']');
    text_append(&output->pending, page->item_text.data, page->item_text.size);
    output->pending.failed |= page->item_text.failed;
}

static void put_shared(struct output *output, const char *string)
{
    struct page *page = output->state;
    const size_t count = page->strings.count;
    size_t number = 0;
    if (!string) {
        jw_null(&page->item, NULL);
        return;
    }
    output->pending.failed |= !string_table_add(&page->strings, string, &number);
    if (number == count)
        jw_string(&output->json, NULL, string);
    jw_count(&page->item, NULL, number);
}

/* A long name gets a short form when it first comes. Call this between items. */
static void introduce_kernel(struct output *output, const char *kernel)
{
    struct page *page = output->state;
    size_t number;
    if (!kernel || strlen(kernel) <= NAME_WIDTH ||
        string_table_find(&page->strings, kernel, &number))
        return;
    struct text name = {0};
    short_name(&name, kernel, NAME_WIDTH);
    struct json_writer *item = begin_item(output, "short");
    put_shared(output, kernel);
    jw_take(item, NULL, &name);
    end_item(output);
}

/* As a string: JavaScript would round a number past 2^53. */
static void put_exact(struct json_writer *item, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%jd", (intmax_t)number);
    jw_string(item, NULL, number == NO_NUMBER ? NULL : digits);
}

static void add_verdicts(struct output *output, struct verdict_list verdicts)
{
    for (size_t i = 0; i < verdicts.count; i++) {
        struct json_writer *item = begin_item(output, "verdict");
        jw_open(item, NULL, '{');
        output_verdict_fields(item, &verdicts.items[i]);
        jw_close(item, '}');
        end_item(output);
    }
}

static void add_finding(struct output *output, const struct finding *finding,
                        const struct seen_by *seen_by)
{
    introduce_kernel(output, finding->kernel);
    struct json_writer *item = begin_item(output, "finding");
    const char *const words[] = {rules[finding->rule].id, severity_name(finding->severity),
                                 finding->device,         finding->kernel,
                                 finding->object,         finding->message,
                                 finding->effect,         finding->fix,
                                 finding_caveat(finding)};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        put_shared(output, words[i]);
    jw_string(item, NULL, identity_name(identity_of(finding)).text);
    put_exact(item, finding->actual);
    put_exact(item, finding->limit);
    jw_count(item, NULL, finding->count);
    if (finding->launch || finding->api || finding->stack_depth ||
        (seen_by && seen_by->processes)) {
        jw_open(item, NULL, '{');
        output_finding_fields(item, finding, seen_by);
        jw_close(item, '}');
    }
    end_item(output);
}

static void add_kernel(struct output *output, const struct kernel_record *row)
{
    introduce_kernel(output, row->kernel);
    struct json_writer *item = begin_item(output, "image");
    put_shared(output, row->kernel ? row->kernel : row->symbol);
    put_shared(output, row->object);
    put_shared(output, row->kind);
    put_shared(output, row->arch);
    jw_number(item, NULL, row->registers);
    jw_number(item, NULL, row->shared);
    if (row->atomics_known) {
        jw_open(item, NULL, '[');
        for (size_t i = 0; i < row->atomics.count; i++)
            put_shared(output, row->atomics.items[i]);
        jw_close(item, ']');
    }
    end_item(output);
}

static void add_support(struct output *output, const struct support_row *row)
{
    introduce_kernel(output, row->kernel);
    begin_item(output, "row");
    put_shared(output, row->kernel);
    put_shared(output, row->object);
    for (size_t i = 0; i < row->count; i++) {
        put_shared(output, row->devices[i]);
        put_shared(output, support_name(row->cells[i]));
    }
    end_item(output);
}

static void add_event(struct output *output, const struct event *event, uint64_t count)
{
    struct json_writer *item = begin_item(output, "event");
    jw_open(item, NULL, '{');
    jsonl_event(item, event);
    jw_count(item, "count", count);
    jw_close(item, '}');
    end_item(output);
}

static void add_memory(struct output *output, const struct memory_record *memory)
{
    struct json_writer *item = begin_item(output, "memory");
    jw_open(item, NULL, '{');
    jsonl_memory(item, memory);
    jw_close(item, '}');
    end_item(output);
}

static void add_summary(struct output *output, const struct summary *summary,
                        const struct coverage *coverage)
{
    struct json_writer *item = begin_item(output, "summary");
    jw_open(item, NULL, '{');
    output_summary_fields(item, summary, coverage);
    jw_close(item, '}');
    end_item(output);
}

static bool html_begin(struct output *output)
{
    struct page *page = calloc(1, sizeof *page);
    if (!page)
        return false;
    output->state = page;
    page->rest = html_page;
    copy_until(output, "@STYLE@");
    text_puts(&output->pending, html_style);
    copy_until(output, "@DATA@");

    struct json_writer *json = &output->json;
    json->in_script = true;
    jw_open(json, NULL, '[');
    jw_open(json, NULL, '{');
    jw_string(json, "command", output->command);
    jw_string(json, "version", CUVET_VERSION);
    jw_open(json, "rules", '{');
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const char *const words[] = {rules[i].summary, rules[i].explanation};
        jw_names(json, rules[i].id, (struct name_list){words, COUNT_OF(words)});
    }
    jw_close(json, '}');
    jw_close(json, '}');
    return true;
}

static void html_end(struct output *output)
{
    struct page *page = output->state;
    jw_close(&output->json, ']');
    copy_until(output, "@SCRIPT@");
    text_puts(&output->pending, html_model);
    text_puts(&output->pending, html_verdicts);
    text_puts(&output->pending, html_memory);
    text_puts(&output->pending, html_view);
    text_puts(&output->pending, page->rest);
    string_table_close(&page->strings);
    text_close(&page->item_text);
    free(page);
}

const struct output_format output_as_html = {.begin = html_begin,
                                             .verdicts = add_verdicts,
                                             .finding = add_finding,
                                             .kernel = add_kernel,
                                             .support = add_support,
                                             .event = add_event,
                                             .memory = add_memory,
                                             .summary = add_summary,
                                             .end = html_end};
