/* JUnit XML, for a CI server. A suite starts with its counts, so its cases are held back. */
#include <inttypes.h>
#include <stdlib.h>

#include "shim/cli/output/digest.h"
#include "shim/cli/output/format.h"
#include "shim/common/filter/filter.h"
#include "shim/common/record/escape.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    OUTCOME_ERROR,
    OUTCOME_COUNT
};

enum suite_id {
    SUITE_VERDICTS,
    SUITE_FINDINGS,
    SUITE_COVERAGE,
    SUITE_COUNT
};

static const char *const suite_names[SUITE_COUNT] = {"verdicts", "findings", "coverage"};

struct suite {
    struct text cases;
    uint64_t counts[OUTCOME_COUNT];
};

struct junit {
    struct suite suites[SUITE_COUNT];
    struct digest digest;
    uint64_t errors; /* findings */
    struct text name;
    struct text details; /* lines that are escaped for a terminal */
};

static void put_attribute(struct text *out, const char *key, const char *value)
{
    text_printf(out, " %s=\"", key);
    escape_xml(out, value ? value : "");
    text_puts(out, "\"");
}

static void put_lines(struct text *out, struct text *lines)
{
    for (char *rest = lines->size ? lines->data : NULL; rest && *rest;) {
        escape_xml(out, strsep(&rest, "\n"));
        text_puts(out, "\n");
    }
}

/* Takes its name and details from those two texts, and empties them. */
static void add_case(struct junit *junit, enum suite_id id, enum outcome outcome,
                     const char *message)
{
    static const char *const elements[OUTCOME_COUNT] = {"system-out", "skipped", "failure",
                                                        "error"};
    struct text *out = &junit->suites[id].cases;
    junit->suites[id].counts[outcome]++;
    text_printf(out, "    <testcase classname=\"cuvet.%s\"", suite_names[id]);
    put_attribute(out, "name", text_string(&junit->name));
    text_printf(out, ">\n      <%s", elements[outcome]);
    if (outcome != OUTCOME_PASSED)
        put_attribute(out, "message", message);
    text_puts(out, ">");
    put_lines(out, &junit->details);
    text_printf(out, "</%s>\n    </testcase>\n", elements[outcome]);
    out->failed |= junit->name.failed || junit->details.failed;
    text_clear(&junit->name);
    text_clear(&junit->details);
}

/* What was not checked is never a pass. */
static enum outcome unchecked_outcome(const struct output *output)
{
    return output->options->fail_on == FAIL_ON_UNCHECKED ? OUTCOME_FAILED : OUTCOME_SKIPPED;
}

static enum outcome outcome_of(const struct output *output, const struct verdict_record *verdict)
{
    if (verdict->result == RESULT_FAILS)
        return verdict->accepted ? OUTCOME_SKIPPED : OUTCOME_FAILED;
    return verdict->result == RESULT_OK ? OUTCOME_PASSED : unchecked_outcome(output);
}

static void junit_verdicts(struct output *output, struct verdict_list verdicts)
{
    struct junit *junit = output->state;
    for (const struct verdict_record *verdict = verdicts.items;
         verdict < verdicts.items + verdicts.count; verdict++) {
        const char *subject = verdict->package ? verdict->package : verdict->input;
        if (verdict->library)
            continue;
        text_printf(&junit->name, "%s%s%s", subject ? subject : "", subject ? " on " : "",
                    verdict->device);
        escape_terminal(&junit->details, verdict->reason ? verdict->reason : "");
        if (verdict->unseen) {
            text_puts(&junit->details, "\nnot seen: ");
            escape_terminal(&junit->details, verdict->unseen);
        }
        add_case(junit, SUITE_VERDICTS, outcome_of(output, verdict), verdict->reason);
    }
}

static void junit_finding(struct output *output, const struct finding *finding,
                          const struct seen_by *seen_by)
{
    (void)seen_by;
    struct junit *junit = output->state;
    junit->errors += finding->severity == SEVERITY_ERROR;
    if (finding->severity != SEVERITY_NOTE || finding->rule == RULE_UNCHECKED)
        output->pending.failed |= !digest_add(&junit->digest, finding);
}

/* For an audit, trouble is a named file that could not be read. */
static void junit_event(struct output *output, const struct event *event, uint64_t count)
{
    (void)count;
    struct junit *junit = output->state;
    if (!event->action || strcmp(event->action, "trouble") != 0 || !event->object)
        return;
    text_puts(&junit->name, event->object);
    plain_event(&junit->details, &output->style, event);
    add_case(junit, SUITE_COVERAGE,
             output->options->command == COMMAND_AUDIT ? OUTCOME_ERROR : unchecked_outcome(output),
             event->message);
}

static void junit_summary(struct output *output, const struct summary *summary,
                          const struct coverage *coverage)
{
    (void)coverage;
    struct junit *junit = output->state;
    for (size_t i = 0; i < summary->unchecked.count; i++) {
        text_printf(&junit->name, "not checked: %s", summary->unchecked.items[i]);
        add_case(junit, SUITE_COVERAGE, unchecked_outcome(output), summary->unchecked.items[i]);
    }
    text_puts(&junit->name, "summary");
    plain_summary(&junit->details, &output->style, summary);
    add_case(junit, SUITE_COVERAGE,
             summary->errors > junit->errors ? OUTCOME_FAILED : OUTCOME_PASSED,
             "the logs count errors that they do not hold");
}

static void add_causes(struct output *output)
{
    struct junit *junit = output->state;
    for (size_t i = 0; i < junit->digest.count; i++) {
        const struct digest_cause *cause = &junit->digest.causes[i];
        const struct finding *example = cause_example(cause);
        cause_put_title(&junit->name, cause);
        cause_put_text(&junit->details, cause);
        add_case(junit, SUITE_FINDINGS,
                 filter_fails(output->options, example) ? OUTCOME_FAILED
                 : example->rule == RULE_UNCHECKED      ? OUTCOME_SKIPPED
                                                        : OUTCOME_PASSED,
                 example->message ? example->message : rules[example->rule].summary);
    }
    if (junit->digest.left_out) {
        text_puts(&junit->name, "more findings");
        text_printf(&junit->details, "%" PRIu64 " are left out", junit->digest.left_out);
        add_case(junit, SUITE_FINDINGS, OUTCOME_SKIPPED, "--format jsonl has them all");
    }
}

static void put_counts(struct text *out, const uint64_t counts[OUTCOME_COUNT])
{
    uint64_t tests = 0;
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        tests += counts[i];
    text_printf(out,
                " tests=\"%" PRIu64 "\" failures=\"%" PRIu64 "\" errors=\"%" PRIu64
                "\" skipped=\"%" PRIu64 "\">\n",
                tests, counts[OUTCOME_FAILED], counts[OUTCOME_ERROR], counts[OUTCOME_SKIPPED]);
}

static bool junit_begin(struct output *output)
{
    output->state = calloc(1, sizeof(struct junit));
    return output->state != NULL;
}

static void junit_end(struct output *output)
{
    struct junit *junit = output->state;
    struct text *out = &output->pending;
    if (!out->failed && !output->write_error)
        add_causes(output);
    text_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cuvet %s\">\n",
                output->command);
    for (size_t i = 0; i < SUITE_COUNT; i++) {
        struct suite *suite = &junit->suites[i];
        if (suite->cases.size) {
            text_printf(out, "  <testsuite name=\"cuvet.%s\"", suite_names[i]);
            put_counts(out, suite->counts);
            text_printf(out, "%s  </testsuite>\n", suite->cases.data);
        }
        out->failed |= suite->cases.failed;
        text_close(&suite->cases);
    }
    text_puts(out, "</testsuites>\n");
    digest_close(&junit->digest);
    text_close(&junit->name);
    text_close(&junit->details);
    free(junit);
}

const struct output_format output_as_junit = {.begin = junit_begin,
                                              .verdicts = junit_verdicts,
                                              .finding = junit_finding,
                                              .event = junit_event,
                                              .summary = junit_summary,
                                              .end = junit_end};
