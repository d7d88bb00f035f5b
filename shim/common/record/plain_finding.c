/* A finding as text, or the findings of one fault on several devices as one. */
#include <ctype.h>

#include "policy/base/framework.h"
#include "policy/base/vendor.h"
#include "shim/common/record/frames.h"
#include "shim/common/record/plain_parts.h"
#include "shim/common/record/short_name.h"
#include "shim/common/system/path.h"

enum {
    KERNEL_WIDTH = 100,
    FUNCTION_WIDTH = 60,
    LONGEST_DIFFERENCE = 32, /* that is put inside a sentence, once for each device */
    SHOWN_CALLERS = 4,
    SHOWN_SUSPECTS = 8
};

void plain_frame(struct text *out, const struct frame *frame)
{
    const char *function = frame->function;
    if (function)
        short_name(out, function, FUNCTION_WIDTH);
    if (function && !strpbrk(function, "(<"))
        text_puts(out, "()");
    if (frame->file) {
        put(out, function ? " at " : "", path_base(frame->file));
        if (frame->line > 0)
            text_printf(out, ":%" PRId64, frame->line);
    } else if (frame->object) {
        put(out, function ? " in " : "", path_base(frame->object));
        if (frame->offset > 0)
            text_printf(out, "+0x%" PRIx64, (uint64_t)frame->offset);
    } else if (!function) {
        text_puts(out, "an unknown place");
    }
}

/* The names of their libraries tell a user nothing. */
static const char *compiler_of(const char *object)
{
    const enum framework framework = framework_of(object);
    return framework == FRAMEWORK_TRITON ? "Triton"
           : framework == FRAMEWORK_CUPY ? "CuPy"
           : framework == FRAMEWORK_XLA  ? "XLA"
                                         : NULL;
}

void plain_subject(struct text *out, const char *kernel, const char *source, const char *object)
{
    if (!kernel) {
        plain_line(out, "object", object);
        return;
    }
    put_label(out, "kernel");
    short_name(out, kernel, KERNEL_WIDTH);
    if (source)
        put(out, " at ", path_base(source));
    else if (compiler_of(object))
        put(out, ", loaded by ", compiler_of(object));
    else if (object)
        put(out, " in ", path_base(object));
    text_puts(out, "\n");
}

/* One sentence of a finding. Never NULL. */
typedef const char *sentence_of(const struct finding *finding);

static const char *message_of(const struct finding *finding)
{
    return finding->message ? finding->message : rules[finding->rule].summary;
}

static const char *effect_of(const struct finding *finding)
{
    return finding->effect ? finding->effect : "";
}

static const char *fix_of(const struct finding *finding)
{
    return finding->fix ? finding->fix : "";
}

static bool say_the_same(struct finding_group group, sentence_of *sentence, size_t a, size_t b)
{
    return !strcmp(sentence(group.items[a]), sentence(group.items[b]));
}

static bool is_first_to_say(struct finding_group group, sentence_of *sentence, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (say_the_same(group, sentence, i, index))
            return false;
    }
    return true;
}

static void put_devices_that_say(struct text *out, struct finding_group group,
                                 sentence_of *sentence, size_t first)
{
    for (size_t i = first; i < group.count; i++) {
        if (say_the_same(group, sentence, first, i))
            put(out, i > first ? ", " : "", group.items[i]->device);
    }
}

/* What the devices' sentences have in common, in whole words. */
struct agreement {
    size_t versions;
    size_t head, tail; /* bytes */
    bool is_close;     /* each version has only a few words of its own */
};

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter & 0x80 || (letter && strchr("_.=", letter));
}

static struct agreement agreement_of(struct finding_group group, sentence_of *sentence)
{
    const char *first = sentence(group.items[0]);
    const size_t length = strlen(first);
    size_t head = length;
    size_t tail = length;
    size_t shortest = length;
    size_t longest = length;
    size_t versions = 1;
    for (size_t i = 1; i < group.count; i++) {
        const char *other = sentence(group.items[i]);
        const size_t size = strlen(other);
        size_t same = 0;
        while (same < head && other[same] == first[same])
            same++;
        head = same;
        for (same = 0;
             same < tail && same < size && other[size - 1 - same] == first[length - 1 - same];)
            same++;
        tail = same;
        shortest = size < shortest ? size : shortest;
        longest = size > longest ? size : longest;
        versions += is_first_to_say(group, sentence, i);
    }
    while (head && is_in_word(first[head - 1]))
        head--;
    tail = tail < shortest - head ? tail : shortest - head;
    while (tail && is_in_word(first[length - tail]))
        tail--;
    /* A unit stays with its number. */
    if (tail >= 4 && first[length - tail] == ' ' && !strncmp(first + length - tail + 2, "iB", 2))
        tail -= 4;
    return (struct agreement){versions, head, tail,
                              shortest > head + tail &&
                                  longest <= head + tail + LONGEST_DIFFERENCE};
}

static void put_part(struct text *out, const char *start, size_t size)
{
    struct text part = {0};
    text_append(&part, start, size);
    escape_terminal(out, text_string(&part));
    out->failed |= part.failed;
    text_close(&part);
}

/* "the limit is 65536 (T4) or 101376 (L4, A10)". */
static void put_as_one(struct text *out, struct finding_group group, sentence_of *sentence,
                       struct agreement common)
{
    const char *first = sentence(group.items[0]);
    if (common.versions == 1) {
        escape_terminal(out, first);
        return;
    }
    put_part(out, first, common.head);
    for (size_t i = 0, said = 0; i < group.count; i++) {
        if (!is_first_to_say(group, sentence, i))
            continue;
        const char *own = sentence(group.items[i]) + common.head;
        said++;
        text_puts(out, said == 1 ? "" : said == common.versions ? " or " : ", ");
        put_part(out, own, strlen(own) - common.tail);
        text_puts(out, " (");
        put_devices_that_say(out, group, sentence, i);
        text_puts(out, ")");
    }
    escape_terminal(out, first + strlen(first) - common.tail);
}

/* A line for each version, without its first `skip` bytes. */
static void put_one_by_one(struct text *out, const char *label, struct finding_group group,
                           sentence_of *sentence, size_t skip)
{
    for (size_t i = 0; i < group.count; i++) {
        if (!*sentence(group.items[i]) || !is_first_to_say(group, sentence, i))
            continue;
        put_label(out, label);
        put_devices_that_say(out, group, sentence, i);
        put(out, ": ", sentence(group.items[i]) + skip);
        text_puts(out, "\n");
        label = "";
    }
}

static void put_sentence(struct text *out, const char *label, struct finding_group group,
                         sentence_of *sentence)
{
    const struct agreement common = agreement_of(group, sentence);
    if (common.versions > 1 && !common.is_close) {
        put_one_by_one(out, label, group, sentence, 0);
    } else if (*sentence(group.items[0])) {
        put_label(out, label);
        put_as_one(out, group, sentence, common);
        text_puts(out, "\n");
    }
}

/* Messages that differ much are headed by the clauses that they share, or by the rule's summary. */
static void put_headline(struct text *out, const struct record_style *style,
                         struct finding_group group)
{
    const struct finding *first = group.items[0];
    const struct agreement common = agreement_of(group, message_of);
    const bool as_one = common.versions == 1 || common.is_close;
    const char *summary = rules[first->rule].summary;
    size_t shared = as_one ? 0 : common.head;
    while (shared && (shared < 2 || strncmp(message_of(first) + shared - 2, "; ", 2) != 0))
        shared--;
    put_severity(out, style, first->severity);
    if (as_one)
        put_as_one(out, group, message_of, common);
    else if (shared)
        put_part(out, message_of(first), shared - 2);
    else
        text_printf(out, "%c%s", isupper(summary[1]) ? *summary : tolower(*summary), summary + 1);
    text_printf(out, " [%s]", rules[first->rule].id);
    end_headline(out, style);
    if (!as_one)
        put_one_by_one(out, "on", group, message_of, shared);
}

static void put_extent(struct text *out, const char *before, struct extent extent)
{
    text_printf(out, "%s(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", before, extent.x, extent.y,
                extent.z);
}

static void put_launch(struct text *out, const struct launch *launch)
{
    put_extent(out, "<<<", launch->grid);
    put_extent(out, ", ", launch->block);
    text_printf(out, ", %" PRIu64 ">>>", launch->shared);
    if (extent_given(launch->cluster))
        put_extent(out, " in clusters of ", launch->cluster);
    if (launch->cooperative)
        text_puts(out, " (cooperative)");
}

static bool make_the_same_call(const struct finding *a, const struct finding *b)
{
    return a->launch && b->launch ? launch_equal(a->launch, b->launch) : a->launch == b->launch;
}

/* The devices of those that make the same call as the one at `first`. */
static void put_devices(struct text *out, struct finding_group group, size_t first)
{
    const struct finding *finding = group.items[first];
    if (group.count == 1 && finding->role == ROLE_RUNNING && finding->device_number >= 0) {
        text_printf(out, "device %" PRId64, finding->device_number);
        put(out, " (", finding->device);
        text_puts(out, ")");
        return;
    }
    text_puts(out, finding->role == ROLE_SIMULATED ? "simulated " : "");
    for (size_t i = first; i < group.count; i++) {
        if (make_the_same_call(finding, group.items[i]))
            put(out, i > first ? ", " : "", group.items[i]->device);
    }
}

static const char *before_devices(struct finding_group group)
{
    if (group.items[0]->role != ROLE_TARGET)
        return " on ";
    return group.count > 1 ? " for targets " : " for target ";
}

/* Dry runs for several devices may each launch the kernel in a way of their own. */
static void put_calls(struct text *out, struct finding_group group, const struct frame *site)
{
    for (size_t i = 0; i < group.count; i++) {
        const struct finding *finding = group.items[i];
        size_t same = 0;
        while (!make_the_same_call(group.items[same], finding))
            same++;
        if (same < i)
            continue;
        put_label(out, finding->launch ? "launch" : "call");
        if (finding->launch)
            put_launch(out, finding->launch);
        else
            put(out, "", finding->api);
        if (finding->device) {
            text_puts(out, before_devices(group));
            put_devices(out, group, i);
        }
        if (site && !i) {
            text_puts(out, ", from ");
            plain_frame(out, site);
        }
        text_puts(out, "\n");
    }
}

static void put_frame_line(struct text *out, const char *label, const struct frame *frame)
{
    put_label(out, label);
    plain_frame(out, frame);
    text_puts(out, "\n");
}

/* What the user's frame called, unless that is a framework; then those that called it. */
static void put_other_frames(struct text *out, const struct finding *finding,
                             const struct frame *site)
{
    const struct frame *inner = finding->stack;
    while (inner < site && frame_owner(inner) == FRAME_FRAMEWORK)
        inner++;
    if (inner < site)
        put_frame_line(out, "via", inner);
    size_t shown = 0;
    for (const struct frame *frame = site + 1;
         frame < finding->stack + finding->stack_depth && shown < SHOWN_CALLERS; frame++) {
        if (frame_owner(frame) != FRAME_FRAMEWORK && frame_owner(frame) >= frame_owner(site))
            put_frame_line(out, shown++ ? "" : "stack", frame);
    }
}

static void put_place(struct text *out, struct finding_group group)
{
    const struct finding *first = group.items[0];
    const struct frame *site = finding_site(first);
    /* Which of a framework's or NVIDIA's libraries made a call matters only if nothing else says
     * where. */
    if (first->kernel || !site ||
        (framework_of(first->object) == FRAMEWORK_NONE && !vendor_library(first->object)))
        plain_subject(out, first->kernel, first->source, first->object);
    if (first->launch || first->api) {
        put_calls(out, group, site);
    } else {
        if (first->device) {
            put_label(out, first->role == ROLE_TARGET ? "target" : "on");
            put_devices(out, group, 0);
            text_puts(out, "\n");
        }
        if (site)
            put_frame_line(out, "from", site);
    }
    if (site)
        put_other_frames(out, first, site);
}

static void put_suspects(struct text *out, struct suspect_list suspects)
{
    for (size_t i = 0; i < suspects.count && i < SHOWN_SUSPECTS; i++) {
        const struct suspect *suspect = &suspects.items[i];
        put_label(out, "suspect");
        short_name(out, suspect->kernel, FUNCTION_WIDTH);
        if (extent_given(suspect->launch.grid)) {
            text_puts(out, " ");
            put_launch(out, &suspect->launch);
        }
        text_puts(out, suspect->launch.graph_node ? " in a graph" : "");
        put(out, ", ", suspect->site);
        text_puts(out, "\n");
    }
    if (suspects.count > SHOWN_SUSPECTS) {
        put_label(out, "");
        text_printf(out, "and %zu earlier ones, which --format jsonl lists\n",
                    suspects.count - SHOWN_SUSPECTS);
    }
}

static void put_repeat(struct text *out, const struct record_style *style,
                       struct finding_group group)
{
    const struct finding *first = group.items[0];
    put_heading(out, style, "again", "1");
    text_printf(out, "%" PRIu64 " times now", first->count);
    if (first->kernel || first->api) {
        text_puts(out, ": ");
        short_name(out, first->kernel ? first->kernel : first->api, FUNCTION_WIDTH);
    }
    for (size_t i = 0; i < group.count; i++)
        put(out, i ? ", " : before_devices(group), group.items[i]->device);
    text_printf(out, " [%s]", rules[first->rule].id);
    end_headline(out, style);
}

void plain_findings(struct text *out, const struct record_style *style, struct finding_group group)
{
    const struct finding *first = group.items[0];
    if (first->count > 1 && !style->merged) {
        put_repeat(out, style, group);
        return;
    }
    put_headline(out, style, group);
    put_place(out, group);
    put_suspects(out, first->suspects);
    plain_line(out, "test", first->test);
    plain_line(out, "driver", first->driver_log);
    put_sentence(out, "effect", group, effect_of);
    put_sentence(out, "fix", group, fix_of);
    plain_line(out, "note", finding_caveat(first));
}

void plain_finding(struct text *out, const struct record_style *style,
                   const struct finding *finding)
{
    plain_findings(out, style, (struct finding_group){&finding, 1});
}
