#include "shim/common/record/record.h"

#include "shim/common/record/formats.h"

void record_finding(struct text *out, const struct record_style *style,
                    const struct finding *finding)
{
    struct finding named = *finding;
    struct text kernel = {0};
    named.kernel = record_kernel_name(&kernel, finding->kernel, finding->symbol);
    if (style->format == FORMAT_TEXT) {
        plain_finding(out, style, &named);
    } else {
        struct json_writer json = jsonl_begin(out, style->origin, "finding");
        jsonl_finding(&json, &named);
        jsonl_end(&json);
    }
    text_close(&kernel);
}

void record_start(struct text *out, const struct record_style *style,
                  const struct start_record *start)
{
    if (style->format == FORMAT_TEXT) {
        plain_start(out, style, start);
    } else {
        struct json_writer json = jsonl_begin(out, style->origin, "start");
        jsonl_start(&json, start);
        jsonl_end(&json);
    }
}

void record_summary(struct text *out, const struct record_style *style,
                    const struct summary *summary)
{
    if (style->format == FORMAT_TEXT) {
        plain_summary(out, style, summary);
    } else {
        struct json_writer json = jsonl_begin(out, style->origin, "summary");
        jsonl_summary(&json, summary);
        jsonl_end(&json);
    }
}

void record_event(struct text *out, const struct record_style *style, const struct event *event)
{
    if (style->format == FORMAT_TEXT) {
        plain_event(out, style, event);
    } else {
        struct json_writer json = jsonl_begin(out, style->origin, "event");
        jsonl_event(&json, event);
        jsonl_end(&json);
    }
}

void record_kernel_row(struct text *out, const struct record_style *style,
                       const struct kernel_record *row)
{
    if (style->format == FORMAT_TEXT) {
        plain_kernel(out, row);
    } else {
        struct json_writer json = jsonl_begin(out, style->origin, "kernel");
        jsonl_kernel(&json, row);
        jsonl_end(&json);
    }
}
