#include "shim/cli/audit/verdicts.h"

#include "shim/cli/audit/unseen.h"

static void mark_used(const struct judging *judging, const struct audited_file *file,
                      uint32_t device)
{
    for (size_t i = 0; i < file->finding_count; i++) {
        struct held_finding *held = &judging->collected->findings[file->first_finding + i];
        held->is_unused &= held->device != device;
    }
}

static void mark_used_in(const struct judging *judging, const struct package *package,
                         uint32_t device)
{
    const struct question question = judging_question(judging, device);
    const bool has_others = answer_for_package(&question, package).other_files;
    for (const struct group *group = package->groups;
         group < package->groups + package->group_count; group++) {
        const struct answer best = answer_for_group(&question, group);
        for (size_t i = 0; i < group->count; i++) {
            const struct audited_file *file = group->files[i];
            if (group->target.arch ? !has_others || group_serves(file, question.device)
                                   : file == best.file || best.result == RESULT_UNKNOWN)
                mark_used(judging, file, device);
        }
    }
}

/* Several inputs may lead to one file, and it is used if any of them uses it. */
void audit_excuse_alternatives(const struct judging *judging)
{
    struct held_finding *findings = judging->collected->findings;
    for (size_t i = 0; i < judging->collected->finding_count; i++)
        findings[i].is_unused = findings[i].device != AUDIT_DEVICES;
    for (size_t i = 0; i < judging->grouping->package_count; i++)
        for (uint32_t device = 0; device < judging->devices.count; device++)
            mark_used_in(judging, &judging->grouping->packages[i], device);
    for (size_t i = 0; i < judging->collected->finding_count; i++)
        if (findings[i].is_unused)
            findings[i].finding.severity = SEVERITY_NOTE;
}

/* What one row of verdicts is about: a library if there is a group, else these packages. */
struct subject {
    const char *input;
    const char *package;
    const struct group *group;
    const struct package *packages;
    size_t package_count;
};

static void describe_unseen(struct text *out, const struct subject *subject)
{
    size_t files[UNSEEN_COUNT] = {0};
    for (size_t i = 0; i < subject->package_count; i++)
        for (size_t k = 0; k < subject->packages[i].file_count; k++)
            for (size_t kind = 0; kind < UNSEEN_COUNT; kind++)
                files[kind] += subject->packages[i].files[k]->unseen >> kind & 1;
    unseen_describe(out, files);
}

static struct answer answer_for(const struct question *question, const struct subject *subject)
{
    return subject->group
               ? answer_for_group(question, subject->group)
               : answer_for_packages(question, subject->packages, subject->package_count);
}

static void add_row(const struct judging *judging, const struct subject *subject,
                    struct verdict_store *verdicts)
{
    struct text reason = {0}, unseen = {0};
    describe_unseen(&unseen, subject);
    for (uint32_t device = 0; device < judging->devices.count; device++) {
        const struct question question = judging_question(judging, device);
        struct verdict_record verdict =
            verdict_record_of(question.device->name, RESULT_UNKNOWN, "it has no GPU code");
        if (subject->group || subject->package_count) {
            const struct answer answer = answer_for(&question, subject);
            text_clear(&reason);
            answer_put_reason(&reason, &question, &answer, !subject->package);
            verdict.result = answer.result;
            verdict.reason = text_string(&reason);
            verdict.caveat = answer_has_caveat(&answer);
            verdict.accepted = answer.result == RESULT_FAILS && !answer.is_failing;
        }
        verdict.input = subject->input;
        verdict.package = subject->package;
        verdict.library = subject->group ? subject->group->name : NULL;
        verdict.unseen = unseen.size ? unseen.data : NULL;
        judging->collected->failed |=
            reason.failed || unseen.failed || !verdict_store_add(verdicts, &verdict);
    }
    text_close(&reason);
    text_close(&unseen);
}

static void add_parts(const struct judging *judging, const char *input,
                      const struct package *package, struct verdict_store *verdicts)
{
    if (package->path)
        add_row(judging, &(struct subject){input, package->path, NULL, package, 1}, verdicts);
    for (size_t i = 0; i < package->group_count; i++) {
        const struct group *group = &package->groups[i];
        if (strcmp(group->name, input) != 0)
            add_row(judging, &(struct subject){input, package->path, group, NULL, 0}, verdicts);
    }
}

void audit_verdicts(const struct judging *judging, struct verdict_store *verdicts)
{
    const struct grouping *grouping = judging->grouping;
    const struct package *first = grouping->packages, *end = first + grouping->package_count;
    /* Text has said on stderr which inputs hold nothing, and --only-object asks to skip some. */
    const bool lists_empty =
        judging->options->format != FORMAT_TEXT && !judging->options->only_objects.count;
    for (size_t input = 0, count; input < judging->collected->inputs.count;
         input++, first += count) {
        const char *name = judging->collected->inputs.items[input];
        for (count = 0; first + count < end && first[count].input == input;)
            count++;
        if (count || lists_empty)
            add_row(judging, &(struct subject){name, NULL, NULL, first, count}, verdicts);
        for (size_t i = 0; i < count; i++)
            add_parts(judging, name, &first[i], verdicts);
    }
}
