/* Records as JSON Lines. docs/log-format.md describes every field, and is tested against this. */
#include <inttypes.h>
#include <stdio.h>

#include "shim/common/record/formats.h"
#include "shim/common/record/identity.h"

/* For what cannot be negative, so that UNKNOWN is null too. */
static void put_natural(struct json_writer *json, const char *key, int64_t value)
{
    jw_number(json, key, value < 0 ? NO_NUMBER : value);
}

struct json_writer jsonl_begin(struct text *out, const struct origin *origin, const char *type)
{
    struct json_writer json = {.out = out};
    jw_open(&json, NULL, '{');
    jw_number(&json, "schema", RECORD_SCHEMA);
    jw_string(&json, "type", type);
    if (origin) {
        jw_time(&json, "time", origin->time_ms);
        jw_string(&json, "host", origin->host);
        put_natural(&json, "pid", origin->pid);
        put_natural(&json, "rank", origin->rank);
    }
    return json;
}

void jsonl_end(struct json_writer *json)
{
    jw_close(json, '}');
    text_puts(json->out, "\n");
}

static void put_extent(struct json_writer *json, const char *key, const struct extent *extent)
{
    if (!extent) {
        jw_null(json, key);
        return;
    }
    jw_open(json, key, '[');
    jw_count(json, NULL, extent->x);
    jw_count(json, NULL, extent->y);
    jw_count(json, NULL, extent->z);
    jw_close(json, ']');
}

static void put_launch(struct json_writer *json, const struct launch *launch)
{
    const bool clustered = launch && (launch->cluster.x || launch->cluster.y || launch->cluster.z);
    put_extent(json, "grid", launch ? &launch->grid : NULL);
    put_extent(json, "block", launch ? &launch->block : NULL);
    put_extent(json, "cluster", clustered ? &launch->cluster : NULL);
    if (launch) {
        jw_count(json, "shared", launch->shared);
        jw_flag(json, "cooperative", launch->cooperative);
    } else {
        jw_null(json, "shared");
        jw_null(json, "cooperative");
    }
}

void jsonl_stack(struct json_writer *json, const struct frame *stack, size_t depth)
{
    if (!depth) {
        jw_null(json, "stack");
        return;
    }
    jw_open(json, "stack", '[');
    for (size_t i = 0; i < depth; i++) {
        const struct frame *frame = &stack[i];
        jw_open(json, NULL, '{');
        jw_string(json, "function", frame->function);
        jw_string(json, "file", frame->file);
        jw_number(json, "line", frame->line > 0 ? frame->line : NO_NUMBER);
        jw_string(json, "object", frame->object);
        put_natural(json, "offset", frame->object ? frame->offset : NO_NUMBER);
        jw_close(json, '}');
    }
    jw_close(json, ']');
}

static void put_fix(struct json_writer *json, const struct finding *finding)
{
    const char *caveat = finding_caveat(finding);
    if (!caveat) {
        jw_string(json, "fix", finding->fix);
        return;
    }
    struct text fix = {0};
    if (finding->fix)
        text_printf(&fix, "%s (%s)", finding->fix, caveat);
    else
        text_puts(&fix, caveat);
    jw_take(json, "fix", &fix);
}

static void put_suspects(struct json_writer *json, struct suspect_list suspects)
{
    if (!suspects.items) {
        jw_null(json, "suspects");
        jw_null(json, "suspect_launches");
        return;
    }
    jw_open(json, "suspects", '[');
    for (size_t i = 0; i < suspects.count; i++)
        jw_string(json, NULL, suspects.items[i].kernel);
    jw_close(json, ']');
    jw_open(json, "suspect_launches", '[');
    for (size_t i = 0; i < suspects.count; i++) {
        const struct launch *launch = &suspects.items[i].launch;
        const bool is_known = extent_given(launch->grid);
        jw_open(json, NULL, '{');
        put_extent(json, "grid", is_known ? &launch->grid : NULL);
        put_extent(json, "block", is_known ? &launch->block : NULL);
        put_natural(json, "shared", is_known ? (int64_t)launch->shared : UNKNOWN);
        jw_flag(json, "in_graph", launch->graph_node);
        jw_string(json, "site", suspects.items[i].site);
        jw_close(json, '}');
    }
    jw_close(json, ']');
}

void jsonl_finding(struct json_writer *json, const struct finding *finding)
{
    const uint64_t identity = identity_of(finding);
    json->out->failed |= !identity;
    jw_string(json, "id", identity_name(identity).text);
    jw_string(json, "rule", rules[finding->rule].id);
    jw_string(json, "severity", severity_name(finding->severity));
    jw_string(json, "device", finding->device);
    put_natural(json, "device_number", finding->device_number);
    jw_string(json, "role", finding->device ? device_role_name(finding->role) : NULL);
    jw_string(json, "kernel", finding->kernel);
    jw_string(json, "symbol", finding->symbol);
    jw_string(json, "object", finding->object);
    jw_string(json, "source", finding->source);
    jw_string(json, "api", finding->api);
    jw_string(json, "test", finding->test);
    put_launch(json, finding->launch);
    jw_number(json, "actual", finding->actual);
    jw_number(json, "limit", finding->limit);
    jw_count(json, "count", finding->count);
    jw_string(json, "message", finding->message);
    jw_string(json, "effect", finding->effect);
    put_fix(json, finding);
    jw_string(json, "driver_log", finding->driver_log);
    put_suspects(json, finding->suspects);
    jsonl_stack(json, finding->stack, finding->stack_depth);
}

void jsonl_start(struct json_writer *json, const struct start_record *start)
{
    jw_string(json, "version", CUVET_VERSION);
    jw_open(json, "devices", '[');
    for (size_t i = 0; i < start->device_count; i++) {
        const struct device *device = &start->devices[i];
        char arch[16];
        snprintf(arch, sizeof arch, "sm_%" PRId32, device->arch);
        jw_open(json, NULL, '{');
        jw_count(json, "number", i);
        jw_string(json, "name", device->name);
        jw_string(json, "arch", arch);
        put_natural(json, "sm_count", device->sm_count);
        put_natural(json, "total_memory", device->total_memory);
        jw_close(json, '}');
    }
    jw_close(json, ']');
    put_natural(json, "driver", start->driver);
    jw_string(json, "options", start->options ? start->options : "");
    jw_flag(json, "dry_run", start->dry_run);
    jw_flag(json, "cupti", start->cupti);
}

static void put_size_if_any(struct json_writer *json, const char *key, uint64_t size)
{
    jw_number(json, key, size ? (int64_t)size : NO_NUMBER);
}

void jsonl_summary(struct json_writer *json, const struct summary *summary)
{
    jw_flag(json, "final", summary->final);
    jw_flag(json, "dry_run", summary->dry_run);
    jw_count(json, "launches", summary->launches);
    jw_count(json, "graph_launches", summary->graph_launches);
    jw_count(json, "allocations", summary->allocations);
    jw_count(json, "errors", summary->errors);
    jw_count(json, "warnings", summary->warnings);
    jw_count(json, "suppressed", summary->suppressed);
    jw_count(json, "errors_not_logged", summary->not_logged[SEVERITY_ERROR]);
    jw_count(json, "warnings_not_logged", summary->not_logged[SEVERITY_WARNING]);
    jw_count(json, "notes_not_logged", summary->not_logged[SEVERITY_NOTE]);
    jw_count(json, "substituted", summary->substituted);
    put_size_if_any(json, "peak_memory", summary->peak_memory);
    jw_count(json, "repeats", summary->repeats);
    put_size_if_any(json, "estimated_memory", summary->estimated_memory);
    put_size_if_any(json, "estimated_overhead", summary->estimated_overhead);
    put_size_if_any(json, "capacity", summary->capacity);
    jw_count(json, "uncomputed_reads", summary->uncomputed_reads);
    jw_string(json, "first_uncomputed_read", summary->first_uncomputed_read);
    jw_count(json, "recorded_reads", summary->recorded_reads);
    jw_count(json, "replayed_reads", summary->replayed_reads);
    jw_flag(json, "left_recording", summary->left_recording);
    jw_flag(json, "stopped", summary->stopped);
    jw_names(json, "never_ran", summary->never_ran);
    jw_names(json, "never_launched", summary->never_launched);
    jw_names(json, "unchecked", summary->unchecked);
    jw_names(json, "unused_suppressions", summary->unused_suppressions);
}

void jsonl_event(struct json_writer *json, const struct event *event)
{
    jw_string(json, "action", event->action);
    jw_string(json, "kernel", event->kernel);
    jw_string(json, "symbol", event->symbol);
    jw_string(json, "object", event->object);
    jw_string(json, "message", event->message);
}

void jsonl_kernel(struct json_writer *json, const struct kernel_record *row)
{
    jw_string(json, "kernel", row->kernel);
    jw_string(json, "symbol", row->symbol);
    jw_string(json, "object", row->object);
    jw_string(json, "kind", row->kind);
    jw_string(json, "arch", row->arch);
    jw_number(json, "registers", row->registers);
    jw_number(json, "shared", row->shared);
    if (row->atomics_known)
        jw_names(json, "atomics", row->atomics);
    else
        jw_null(json, "atomics");
}
