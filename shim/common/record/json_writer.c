#include "shim/common/record/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "shim/common/record/escape.h"

static void begin(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        text_puts(json->out, ",");
    json->needs_comma = true;
    if (key) {
        text_puts(json->out, "\"");
        text_puts(json->out, key);
        text_puts(json->out, "\":");
    }
}

static void put_word(struct json_writer *json, const char *key, const char *word)
{
    begin(json, key);
    text_puts(json->out, word);
}

void jw_open(struct json_writer *json, const char *key, char bracket)
{
    begin(json, key);
    text_append(json->out, &bracket, 1);
    json->needs_comma = false;
}

void jw_close(struct json_writer *json, char bracket)
{
    text_append(json->out, &bracket, 1);
    json->needs_comma = true;
}

void jw_string(struct json_writer *json, const char *key, const char *value)
{
    put_word(json, key, value ? "\"" : "null");
    if (value) {
        (json->in_script ? escape_script : escape_json)(json->out, value);
        text_puts(json->out, "\"");
    }
}

void jw_number(struct json_writer *json, const char *key, int64_t value)
{
    begin(json, key);
    if (value == NO_NUMBER)
        text_puts(json->out, "null");
    else
        text_printf(json->out, "%" PRId64, value);
}

void jw_count(struct json_writer *json, const char *key, uint64_t value)
{
    begin(json, key);
    text_printf(json->out, "%" PRIu64, value);
}

void jw_flag(struct json_writer *json, const char *key, bool value)
{
    put_word(json, key, value ? "true" : "false");
}

void jw_null(struct json_writer *json, const char *key)
{
    put_word(json, key, "null");
}

void jw_names(struct json_writer *json, const char *key, struct name_list names)
{
    jw_open(json, key, '[');
    for (size_t i = 0; i < names.count; i++)
        jw_string(json, NULL, names.items[i]);
    jw_close(json, ']');
}

void jw_take(struct json_writer *json, const char *key, struct text *built)
{
    jw_string(json, key, text_string(built));
    json->out->failed |= built->failed;
    text_close(built);
}

static int64_t days_in_year(int64_t year)
{
    return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* By hand, because gmtime_r() takes a lock that a forked child may inherit held. */
void jw_time(struct json_writer *json, const char *key, int64_t time_ms)
{
    const int64_t day_ms = 86400000;
    if (time_ms < 0 || time_ms / day_ms >= 2932897) { /* the year 10000 */
        jw_null(json, key);
        return;
    }
    int64_t day = time_ms / day_ms;
    int64_t year = 1970;
    for (; day >= days_in_year(year); year++)
        day -= days_in_year(year);
    const int64_t months[] = {31, days_in_year(year) - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int32_t month = 0;
    for (; month < 11 && day >= months[month]; month++)
        day -= months[month];
    const int32_t ms = (int32_t)(time_ms % day_ms);
    char stamp[80];
    snprintf(stamp, sizeof stamp, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", (int32_t)year, month + 1,
             (int32_t)day + 1, ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
    jw_string(json, key, stamp);
}
