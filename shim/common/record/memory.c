#include "shim/common/record/memory.h"

#include "shim/common/record/formats.h"

static void put_point(struct json_writer *json, const char *key, struct memory_point point)
{
    jw_open(json, key, '[');
    jw_count(json, NULL, point.ms);
    jw_count(json, NULL, point.calls);
    jw_count(json, NULL, point.bytes);
    jw_close(json, ']');
}

static void put_site_fields(struct json_writer *json, const struct memory_site *site)
{
    jw_count(json, "bytes", site->bytes);
    jw_count(json, "blocks", site->blocks);
    jsonl_stack(json, site->stack, site->stack_depth);
}

static void put_capacity(struct json_writer *json, int64_t capacity)
{
    jw_number(json, "capacity", capacity > 0 ? capacity : NO_NUMBER);
}

static void put_refusal(struct json_writer *json, const struct memory_record *memory)
{
    if (!memory->refused.blocks) {
        jw_null(json, "refused");
        return;
    }
    jw_open(json, "refused", '{');
    put_point(json, "point", memory->refused_at);
    put_site_fields(json, &memory->refused);
    jw_close(json, '}');
}

void jsonl_memory(struct json_writer *json, const struct memory_record *memory)
{
    jw_string(json, "device", memory->device);
    jw_number(json, "device_number", memory->device_number);
    jw_flag(json, "dry_run", memory->dry_run);
    put_capacity(json, memory->capacity);
    jw_count(json, "peak", memory->peak);
    jw_number(json, "overhead", memory->overhead);
    jw_open(json, "targets", '[');
    for (size_t i = 0; i < memory->target_count; i++) {
        jw_open(json, NULL, '{');
        jw_string(json, "name", memory->targets[i].name);
        put_capacity(json, memory->targets[i].capacity);
        jw_close(json, '}');
    }
    jw_close(json, ']');
    jw_open(json, "sites", '[');
    for (size_t i = 0; i < memory->site_count; i++) {
        jw_open(json, NULL, '{');
        put_site_fields(json, &memory->sites[i]);
        jw_close(json, '}');
    }
    jw_close(json, ']');
    put_refusal(json, memory);
    jw_open(json, "points", '[');
    for (size_t i = 0; i < memory->point_count; i++)
        put_point(json, NULL, memory->points[i]);
    jw_close(json, ']');
}
