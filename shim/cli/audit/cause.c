#include "shim/cli/audit/cause.h"

#include "shim/common/record/escape.h"
#include "shim/common/record/formats.h"
#include "shim/common/system/path.h"

static bool extend(struct reach *reach, const struct held_finding *held)
{
    const char *kernel = held->finding.kernel;
    reach->on_device[held->device] = true;
    reach->kernel_counts[held->device] += kernel != NULL;
    return !kernel || families_add(&reach->kernels, kernel, held->device);
}

/* Equal strings of collected findings are one string. */
static bool is_worded_alike(const struct finding *a, const struct finding *b)
{
    return a->message == b->message && a->effect == b->effect && a->fix == b->fix;
}

bool cause_add(struct cause *cause, const struct held_finding *held)
{
    const struct finding *finding = &held->finding;
    const char **build = &cause->builds[held->device];
    if (*build && *build != finding->object)
        return true;
    *build = finding->object;
    struct wording *wording = cause->wordings, *end = wording + cause->wording_count;
    while (wording < end && !is_worded_alike(wording->first, finding))
        wording++;
    if (wording == cause->wordings + CAUSE_WORDINGS) {
        cause->has_more_wordings = true;
        return extend(&cause->reach, held);
    }
    if (wording == end) {
        wording->first = finding;
        cause->wording_count++;
    }
    return extend(&cause->reach, held) && extend(&wording->reach, held);
}

void cause_close(struct cause *cause)
{
    families_close(&cause->reach.kernels);
    for (size_t i = 0; i < cause->wording_count; i++)
        families_close(&cause->wordings[i].reach.kernels);
}

/* "t4 (12 kernels), a100 (3)". Nothing if no device or count applies. */
static void put_devices(struct text *out, const struct reach *reach, struct device_list devices)
{
    bool has_unit = false;
    for (size_t i = 0; i < devices.count; i++) {
        const uint32_t count = reach->kernel_counts[i];
        if (!reach->on_device[i])
            continue;
        text_printf(out, "%s%s", out->size ? ", " : "", devices.items[i].id);
        if (count > 1 || (count && reach->kernels.count > 1)) {
            text_printf(out, " (%u%s)", count, has_unit ? "" : count == 1 ? " kernel" : " kernels");
            has_unit = true;
        }
    }
    if (!out->size && !families_are_all_named(&reach->kernels))
        text_printf(out, "any (%u kernels)", reach->kernel_counts[AUDIT_DEVICES]);
}

bool cause_put_in_full(const struct cause *cause, struct device_list devices,
                       const struct record_style *style, struct text *out)
{
    bool is_whole = !cause->has_more_wordings;
    struct text line = {0};
    for (size_t i = 0; i < cause->wording_count; i++) {
        const struct finding *finding = cause->wordings[i].first;
        const struct reach *reach = &cause->wordings[i].reach;
        if (i)
            plain_line(out, "also", finding->message);
        else
            plain_finding(out, style,
                          &(struct finding){.rule = finding->rule,
                                            .severity = finding->severity,
                                            .message = finding->message,
                                            .object = cause->object});
        text_clear(&line);
        put_devices(&line, reach, devices);
        plain_line(out, "device", line.size ? line.data : NULL);
        families_write(&reach->kernels, out);
        /* A kernel's line says enough; a whole library's finding has its count here. */
        plain_line(out, "effect", finding->kernel ? NULL : finding->effect);
        plain_line(out, "fix", finding->fix);
        is_whole &= families_are_all_named(&reach->kernels);
        out->failed |= line.failed;
    }
    plain_line(out, "also", cause->has_more_wordings ? "others like these" : NULL);
    text_close(&line);
    return is_whole;
}

void cause_put_in_brief(const struct cause *cause, struct device_list devices, struct text *out)
{
    const struct finding *finding = &cause->first->finding;
    struct text line = {0};
    put_devices(&line, &cause->reach, devices);
    text_printf(out, "cuvet: %s: %s in ", severity_name(finding->severity),
                rules[finding->rule].id);
    escape_terminal(out, path_base(cause->object));
    text_puts(out, line.size ? " on " : ": ");
    escape_terminal(out, line.size ? line.data : finding->message);
    if (cause->first->variant == VARIANT_LIKELY)
        text_puts(out, "; probably variants for other GPUs");
    text_puts(out, "\n");
    out->failed |= line.failed;
    text_close(&line);
}
