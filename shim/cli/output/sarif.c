/* SARIF 2.1.0, for code scanners. Results are streamed; what must follow them is held back. */
#include <inttypes.h>
#include <stdlib.h>

#include "shim/cli/output/format.h"
#include "shim/common/record/identity.h"
#include "shim/common/system/path.h"

enum {
    MOST_RESULTS = 25000 /* GitHub refuses a run with more */
};

/* It follows the rules of findings in the list of rules. */
static const struct rule verdict_rule = {
    .id = "check-verdict",
    .severity = SEVERITY_ERROR,
    .summary = "The program fails on a GPU, or could not be checked for it",
    .explanation = "cuvet check ran the program dry as this GPU. It may have failed with no "
                   "finding, by an error of its own; the message then quotes that error."};

struct sarif {
    struct text root; /* the working folder, with its closing slash */
    struct text notification_text;
    struct json_writer notifications;
    struct text property_text;
    struct json_writer properties;
    uint64_t results;
    uint64_t left_out[SEVERITY_ERROR + 1];
    bool failed; /* something could not be read */
};

static void put_text(struct json_writer *json, const char *key, const char *text)
{
    jw_open(json, key, '{');
    jw_string(json, "text", text);
    jw_close(json, '}');
}

/* In a result's message, braces would mark a placeholder and brackets a link. */
static void put_message(struct json_writer *json, const char *text)
{
    struct text literal = {0};
    for (; *text; text++) {
        if (*text == '{' || *text == '}')
            text_append(&literal, text, 1);
        else if (*text == '[' || *text == ']')
            text_puts(&literal, "\\");
        text_append(&literal, text, 1);
    }
    jw_open(json, "message", '{');
    jw_take(json, "text", &literal);
    jw_close(json, '}');
}

static void put_uri(struct json_writer *json, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789-._~/";
    struct text uri = {0};
    text_puts(&uri, *path == '/' ? "file://" : "");
    for (; *path; path++) {
        if (strchr(plain, *path))
            text_append(&uri, path, 1);
        else
            text_printf(&uri, "%%%02X", (uint8_t)*path);
    }
    jw_take(json, "uri", &uri);
}

/* The part of a path below the working folder, where a scanner looks for the checkout; or NULL. */
static const char *below_root(const struct sarif *sarif, const char *path)
{
    if (sarif->root.size > 1 && !strncmp(path, sarif->root.data, sarif->root.size))
        path += sarif->root.size;
    while (!strncmp(path, "./", 2))
        path += 1 + strspn(path + 1, "/");
    return *path == '/' ? NULL : path;
}

static void put_place(struct json_writer *json, const struct sarif *sarif, const char *path,
                      int64_t line)
{
    const char *relative = below_root(sarif, path);
    jw_open(json, "physicalLocation", '{');
    jw_open(json, "artifactLocation", '{');
    put_uri(json, relative ? relative : path);
    if (relative)
        jw_string(json, "uriBaseId", "SRCROOT");
    jw_close(json, '}');
    /* Scanners want a region even of a binary. */
    jw_open(json, "region", '{');
    jw_number(json, "startLine", line > 0 && line <= INT32_MAX ? line : 1);
    jw_close(json, '}');
    jw_close(json, '}');
}

static bool given(const char *string)
{
    return string && *string;
}

/* The innermost line in the checkout; else the innermost with a line; else the binary. */
static struct frame place_of(const struct sarif *sarif, const struct finding *finding)
{
    struct frame place = {0};
    for (size_t i = 0; i < finding->stack_depth; i++) {
        const struct frame *frame = &finding->stack[i];
        if (!given(frame->file) || frame->line <= 0)
            continue;
        if (below_root(sarif, frame->file))
            return *frame;
        if (!place.file)
            place = *frame;
    }
    if (!place.file && given(finding->object))
        place.file = finding->object;
    for (size_t i = 0; !place.file && i < finding->stack_depth; i++)
        place.file = given(finding->stack[i].object) ? finding->stack[i].object : NULL;
    if (!place.file)
        place.file = ".";
    return place;
}

static void put_locations(struct json_writer *json, const struct sarif *sarif,
                          const struct finding *finding)
{
    const struct frame place = place_of(sarif, finding);
    jw_open(json, "locations", '[');
    jw_open(json, NULL, '{');
    put_place(json, sarif, place.file, place.line);
    if (finding->kernel) {
        jw_open(json, "logicalLocations", '[');
        jw_open(json, NULL, '{');
        jw_string(json, "kind", "function");
        jw_string(json, "fullyQualifiedName", finding->kernel);
        if (finding->symbol)
            jw_string(json, "decoratedName", finding->symbol);
        jw_close(json, '}');
        jw_close(json, ']');
    }
    jw_close(json, '}');
    jw_close(json, ']');
}

static void put_stack(struct json_writer *json, const struct sarif *sarif,
                      const struct finding *finding)
{
    jw_open(json, "stacks", '[');
    jw_open(json, NULL, '{');
    jw_open(json, "frames", '[');
    for (size_t i = 0; i < finding->stack_depth; i++) {
        const struct frame *frame = &finding->stack[i];
        jw_open(json, NULL, '{');
        if (frame->object)
            jw_string(json, "module", frame->object);
        jw_open(json, "location", '{');
        if (given(frame->file))
            put_place(json, sarif, frame->file, frame->line);
        struct text name = {0};
        plain_frame(&name, frame);
        put_message(json, text_string(&name));
        json->out->failed |= name.failed;
        text_close(&name);
        jw_close(json, '}');
        jw_close(json, '}');
    }
    jw_close(json, ']');
    jw_close(json, '}');
    jw_close(json, ']');
}

/* A scanner shows little but the message, so it holds all that a reader needs. */
static void describe(struct text *out, const struct finding *finding)
{
    const char *const parts[][2] = {{"Kernel", finding->kernel}, {"Object", finding->object},
                                    {"Device", finding->device}, {"Effect", finding->effect},
                                    {"Fix", finding->fix},       {"Note", finding_caveat(finding)}};
    text_puts(out, finding->message ? finding->message : rules[finding->rule].summary);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][1])
            text_printf(out, "\n%s: %s", parts[i][0], parts[i][1]);
    }
}

static bool has_room(struct sarif *sarif, enum severity severity)
{
    const bool has = sarif->results < MOST_RESULTS;
    sarif->results += has;
    sarif->left_out[severity] += !has;
    return has;
}

static void put_fingerprints(struct json_writer *json, uint64_t identity)
{
    jw_open(json, "fingerprints", '{');
    jw_string(json, "cuvet/v1", identity_name(identity).text);
    jw_close(json, '}');
    /* GitHub reads this key alone, and would otherwise hash the first line of a binary. */
    jw_open(json, "partialFingerprints", '{');
    jw_string(json, "primaryLocationLineHash", identity_name(identity).text);
    jw_close(json, '}');
}

static void sarif_finding(struct output *output, const struct finding *finding,
                          const struct seen_by *seen_by)
{
    if (!has_room(output->state, finding->severity))
        return;
    struct json_writer *json = &output->json;
    struct text message = {0};
    describe(&message, finding);
    jw_open(json, NULL, '{');
    jw_string(json, "ruleId", rules[finding->rule].id);
    jw_count(json, "ruleIndex", finding->rule);
    jw_string(json, "level", severity_name(finding->severity));
    put_message(json, text_string(&message));
    put_locations(json, output->state, finding);
    if (finding->stack_depth)
        put_stack(json, output->state, finding);
    put_fingerprints(json, identity_of(finding));
    jw_count(json, "occurrenceCount", finding->count > INT32_MAX ? INT32_MAX : finding->count);
    jw_open(json, "properties", '{');
    output_finding_fields(json, finding, seen_by);
    jw_close(json, '}');
    jw_close(json, '}');
    text_puts(json->out, "\n");
    json->out->failed |= message.failed;
    text_close(&message);
}

static void notify(struct sarif *sarif, const char *level, const char *message, const char *path)
{
    struct json_writer *json = &sarif->notifications;
    jw_open(json, NULL, '{');
    jw_string(json, "level", level);
    put_message(json, message);
    if (given(path)) {
        jw_open(json, "locations", '[');
        jw_open(json, NULL, '{');
        put_place(json, sarif, path, 0);
        jw_close(json, '}');
        jw_close(json, ']');
    }
    jw_close(json, '}');
}

/* A scanner shows only results, and a program can fail a check with no finding. */
static void put_verdict_result(struct output *output, const struct verdict_record *verdict)
{
    const enum severity severity =
        verdict->result == RESULT_FAILS ? SEVERITY_ERROR : SEVERITY_WARNING;
    if (verdict->input || verdict->result == RESULT_OK || !has_room(output->state, severity))
        return;
    struct json_writer *json = &output->json;
    struct text message = {0};
    text_printf(&message, "%s on %s", result_name(verdict->result), verdict->device);
    jw_open(json, NULL, '{');
    jw_string(json, "ruleId", verdict_rule.id);
    jw_count(json, "ruleIndex", RULE_COUNT);
    jw_string(json, "level", severity_name(severity));
    put_fingerprints(json, identity_of(&(struct finding){.rule = RULE_UNCHECKED,
                                                         .api = verdict_rule.id,
                                                         .message = text_string(&message)}));
    if (verdict->reason)
        text_printf(&message, ": %s", verdict->reason);
    put_message(json, text_string(&message));
    put_locations(json, output->state, &(struct finding){0});
    jw_close(json, '}');
    json->out->failed |= message.failed;
    text_close(&message);
}

static void sarif_verdicts(struct output *output, struct verdict_list verdicts)
{
    struct json_writer *json = &((struct sarif *)output->state)->properties;
    jw_open(json, "verdicts", '[');
    for (size_t i = 0; i < verdicts.count; i++) {
        if (verdicts.items[i].library)
            continue;
        put_verdict_result(output, &verdicts.items[i]);
        jw_open(json, NULL, '{');
        output_verdict_fields(json, &verdicts.items[i]);
        jw_close(json, '}');
    }
    jw_close(json, ']');
}

static void sarif_event(struct output *output, const struct event *event, uint64_t count)
{
    (void)count;
    struct sarif *sarif = output->state;
    const bool trouble = event->action && !strcmp(event->action, "trouble");
    sarif->failed |= trouble;
    notify(sarif, trouble ? "error" : "note", event->message ? event->message : "", event->object);
}

static void sarif_summary(struct output *output, const struct summary *summary,
                          const struct coverage *coverage)
{
    struct sarif *sarif = output->state;
    for (size_t i = 0; i < summary->unchecked.count; i++)
        notify(sarif, "warning", summary->unchecked.items[i], NULL);
    output_summary_fields(&sarif->properties, summary, coverage);
}

static void put_rule(struct json_writer *json, const struct rule *rule, const char *group)
{
    jw_open(json, NULL, '{');
    jw_string(json, "id", rule->id);
    put_text(json, "shortDescription", rule->summary);
    put_text(json, "fullDescription", rule->explanation);
    put_text(json, "help", rule->explanation);
    jw_open(json, "defaultConfiguration", '{');
    jw_string(json, "level", severity_name(rule->severity));
    jw_close(json, '}');
    jw_open(json, "properties", '{');
    jw_names(json, "tags", (struct name_list){&group, 1});
    jw_close(json, '}');
    jw_close(json, '}');
    text_puts(json->out, "\n");
}

static bool sarif_begin(struct output *output)
{
    struct sarif *sarif = calloc(1, sizeof *sarif);
    if (!sarif)
        return false;
    output->state = sarif;
    sarif->notifications.out = &sarif->notification_text;
    sarif->properties.out = &sarif->property_text;
    path_working_folder(&sarif->root);

    struct json_writer *json = &output->json;
    jw_open(json, NULL, '{');
    jw_string(json, "$schema",
              "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
              "sarif-schema-2.1.0.json");
    jw_string(json, "version", "2.1.0");
    jw_open(json, "runs", '[');
    jw_open(json, NULL, '{');
    jw_open(json, "tool", '{');
    jw_open(json, "driver", '{');
    jw_string(json, "name", "cuvet");
    jw_string(json, "version", CUVET_VERSION);
    jw_open(json, "rules", '[');
    for (size_t i = 0; i < RULE_COUNT; i++)
        put_rule(json, &rules[i], rule_group_name(rules[i].group));
    put_rule(json, &verdict_rule, "Verdicts");
    jw_close(json, ']');
    jw_close(json, '}');
    jw_close(json, '}');
    jw_open(json, "originalUriBaseIds", '{');
    jw_open(json, "SRCROOT", '{');
    if (sarif->root.size)
        put_uri(json, sarif->root.data);
    jw_close(json, '}');
    jw_close(json, '}');
    jw_open(json, "results", '[');
    return true;
}

static void put_held_back(struct json_writer *json, struct text *held)
{
    text_append(json->out, held->data, held->size);
    json->out->failed |= held->failed;
    text_close(held);
}

static void say_what_is_left_out(struct sarif *sarif)
{
    const uint64_t *counts = sarif->left_out;
    if (!counts[SEVERITY_ERROR] && !counts[SEVERITY_WARNING] && !counts[SEVERITY_NOTE])
        return;
    struct error words;
    error_write(&words,
                "SARIF holds the %d most severe results, which is GitHub's limit; left out are "
                "%" PRIu64 " errors, %" PRIu64 " warnings and %" PRIu64 " notes. --format jsonl "
                "and html have them all",
                MOST_RESULTS, counts[SEVERITY_ERROR], counts[SEVERITY_WARNING],
                counts[SEVERITY_NOTE]);
    notify(sarif, "warning", words.message, NULL);
    fprintf(stderr, "cuvet: %s\n", words.message);
    jw_open(&sarif->properties, "left_out", '{');
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_ERROR; severity++)
        jw_count(&sarif->properties, severity_name(severity), counts[severity]);
    jw_close(&sarif->properties, '}');
}

static void sarif_end(struct output *output)
{
    struct sarif *sarif = output->state;
    struct json_writer *json = &output->json;
    say_what_is_left_out(sarif);
    jw_close(json, ']');
    jw_open(json, "invocations", '[');
    jw_open(json, NULL, '{');
    jw_flag(json, "executionSuccessful", !sarif->failed);
    jw_open(json, "toolExecutionNotifications", '[');
    put_held_back(json, &sarif->notification_text);
    jw_close(json, ']');
    jw_close(json, '}');
    jw_close(json, ']');
    jw_open(json, "properties", '{');
    put_held_back(json, &sarif->property_text);
    text_puts(json->out, "}}]}\n");
    text_close(&sarif->root);
    free(sarif);
}

const struct output_format output_as_sarif = {.begin = sarif_begin,
                                              .verdicts = sarif_verdicts,
                                              .finding = sarif_finding,
                                              .event = sarif_event,
                                              .summary = sarif_summary,
                                              .end = sarif_end};
