#include "shim/common/record/formats.h"

/* Appends one line of JSON, whose fields `write` takes from `record`. */
#define JSON_LINE(out, style, type, write, record)                                                 \
    do {                                                                                           \
        struct json_writer json = jsonl_begin(out, (style)->origin, type);                         \
        write(&json, record);                                                                      \
        jsonl_end(&json);                                                                          \
    } while (0)

void record_finding(struct text *out, const struct record_style *style,
                    const struct finding *finding)
{
    struct finding named = *finding;
    struct text kernel = {0};
    named.kernel = record_kernel_name(&kernel, finding->kernel, finding->symbol);
    if (style->format == FORMAT_TEXT)
        plain_finding(out, style, &named);
    else
        JSON_LINE(out, style, "finding", jsonl_finding, &named);
    text_close(&kernel);
}

void record_start(struct text *out, const struct record_style *style,
                  const struct start_record *start)
{
    if (style->format == FORMAT_TEXT)
        plain_start(out, style, start);
    else
        JSON_LINE(out, style, "start", jsonl_start, start);
}

void record_summary(struct text *out, const struct record_style *style,
                    const struct summary *summary)
{
    if (style->format == FORMAT_TEXT)
        plain_summary(out, style, summary);
    else
        JSON_LINE(out, style, "summary", jsonl_summary, summary);
}

void record_event(struct text *out, const struct record_style *style, const struct event *event)
{
    if (style->format == FORMAT_TEXT)
        plain_event(out, style, event);
    else
        JSON_LINE(out, style, "event", jsonl_event, event);
}

void record_kernel_row(struct text *out, const struct record_style *style,
                       const struct kernel_record *row)
{
    if (style->format == FORMAT_TEXT)
        plain_kernel(out, row);
    else
        JSON_LINE(out, style, "kernel", jsonl_kernel, row);
}
