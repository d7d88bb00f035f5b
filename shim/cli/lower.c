/* `cuvet lower`: the fallback rewriter, from a file to a file. */
#include <stdio.h>
#include <sys/resource.h>

#include "policy/code/elf/elf_file.h"
#include "policy/code/host_file.h"
#include "policy/code/image_read.h"
#include "policy/code/module_read.h"
#include "policy/device/driver_branch.h"
#include "policy/fallback/fallback.h"
#include "shim/cli/common/commands.h"
#include "shim/cli/common/mapping.h"
#include "shim/cli/common/overwrite.h"
#include "shim/cli/common/replacement.h"
#include "shim/common/system/sink.h"

struct job {
    const struct options *options;
    const struct device *device;
    const char *input;
    char *const *operands;
    struct record_style style;
    struct text records, scratch;
    size_t written, refused;
    bool had_error;
};

static bool writes_to_stdout(const struct options *options)
{
    return strcmp(options->output, "-") == 0;
}

static void report_error(struct job *job, const struct error *error)
{
    /* What follows from a change of the file would only mislead. */
    if (!mapping_has_changed())
        command_fail("%s: %s", job->input, error->message);
    job->had_error = true;
}

static void log_refusal(struct job *job, const char *symbol, const char *instruction)
{
    struct verdicts verdicts = {.count = 0};
    struct text name = {0};
    fallback_judge_refusal(instruction, job->device->arch, &verdicts);
    record_demangle(&name, symbol);
    struct finding finding = finding_of(&verdicts.items[0]);
    finding.device = job->device->name;
    finding.symbol = symbol;
    finding.kernel = text_string(&name);
    finding.object = job->input;
    finding.effect = "the kernel is left out of the output";
    record_finding(&job->records, &job->style, &finding);
    text_close(&name);
    job->refused++;
}

static void log_event(struct job *job, const char *symbol, const struct text *message)
{
    struct text name = {0};
    if (symbol)
        record_demangle(&name, symbol);
    record_event(&job->records, &job->style,
                 &(struct event){"fallback", symbol ? text_string(&name) : NULL, symbol, job->input,
                                 text_string(message)});
    text_close(&name);
}

static void log_module(struct job *job, const struct fallback *lowered, const char *path)
{
    struct text message = {0};
    size_t kept = 0;
    for (size_t i = 0; i < lowered->kernel_count; i++) {
        const struct fallback_kernel *kernel = &lowered->kernels[i];
        kept += !kernel->refused[0];
        if (kernel->refused[0]) {
            log_refusal(job, kernel->symbol, kernel->refused);
        } else if (kernel->lowered) {
            text_clear(&message);
            text_printf(&message, "lowered %u instruction%s for %s", kernel->lowered,
                        kernel->lowered == 1 ? "" : "s", code_target_name(lowered->target).text);
            fallback_say_cost(kernel, &message);
            log_event(job, kernel->symbol, &message);
        }
    }
    text_clear(&message);
    text_printf(&message, "wrote %zu of %zu kernels to %s, as PTX %d.%d for %s", kept,
                lowered->kernel_count, path, lowered->ptx_version / 10, lowered->ptx_version % 10,
                code_target_name(lowered->target).text);
    log_event(job, NULL, &message);
    text_close(&message);
}

static bool write_file(const struct job *job, const char *path, struct span ptx,
                       struct error *error)
{
    if (overwrite_check_path(job->options, OPTION_OUTPUT, path, job->operands, error)) {
        const int fd = replacement_open(path);
        if (fd >= 0 && file_write_all(fd, ptx))
            return true;
        error_write(error, "cannot write %s: %m", path);
    }
    replacements_abandon();
    return false;
}

/* Each module's file stays open until all are whole, and a library can have thousands. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Modules cannot be joined, since their names may clash: the second goes to OUT.2.ptx. */
static bool write_module(struct job *job, const struct fallback *lowered, struct error *error)
{
    const char *output = job->options->output;
    const size_t size = strlen(output);
    const size_t stem = size > 4 && strcmp(output + size - 4, ".ptx") == 0 ? size - 4 : size;
    struct text path = {0};
    text_append(&path, output, stem);
    if (job->written)
        text_printf(&path, ".%zu", job->written + 1);
    text_puts(&path, output + stem);
    bool ok = true;
    if (path.failed)
        ok = error_set(error, "out of memory");
    else if (writes_to_stdout(job->options) && job->written)
        ok = error_set(error, "it holds more than one module, so -o must name a file");
    else if (writes_to_stdout(job->options))
        fwrite(lowered->ptx.data, 1, lowered->ptx.size, stdout);
    else
        ok = write_file(job, path.data, text_span(&lowered->ptx), error);
    if (ok) {
        log_module(job, lowered, writes_to_stdout(job->options) ? "stdout" : path.data);
        job->written++;
    }
    text_close(&path);
    return ok;
}

static bool refuse_machine_code(struct job *job, const struct code_module *module,
                                struct error *error)
{
    for (size_t i = 0; i < module->count; i++) {
        struct code_image image;
        if (module->entries[i].kind != CODE_CUBIN)
            continue;
        if (!image_read(&module->entries[i], 0, &image, error))
            return false;
        for (size_t k = 0; k < image.kernel_count; k++)
            log_refusal(job, image.kernels[k].symbol, NULL);
        image_close(&image);
        break;
    }
    return true;
}

static bool lower_module(struct job *job, const struct code_module *module, struct error *error)
{
    const struct code_entry *source = fallback_source(module, job->device->arch);
    const struct fallback_request request = {.arch = job->device->arch,
                                             .max_ptx_version =
                                                 branch_ptx_version(job->device->cuda_version),
                                             .force = job->options->fallback == FALLBACK_FORCE};
    struct span ptx;
    struct fallback lowered;
    if (!source)
        return refuse_machine_code(job, module, error);
    if (!module_unpack(source, &job->scratch, &ptx, error) ||
        !fallback_lower(ptx, &request, &lowered, error))
        return false;
    /* nvcc adds empty modules to a program. */
    const bool ok = !lowered.kernel_count || write_module(job, &lowered, error);
    fallback_close(&lowered);
    return ok;
}

static void lower_all(struct job *job, struct host_file *file)
{
    struct host_find find;
    struct error error;
    bool has_link_inputs = false;
    for (enum host_step step; (step = host_next(file, &find, &error)) != HOST_END;) {
        if (step == HOST_DAMAGED)
            report_error(job, &error);
        if (step != HOST_MODULE)
            continue;
        /* A device link's result has no PTX; the modules that went into it do. */
        has_link_inputs |= find.place == PLACE_LINK_INPUT;
        if (!(find.place == PLACE_LINKED && has_link_inputs) &&
            !lower_module(job, &find.module, &error))
            report_error(job, &error);
        module_close(&find.module);
    }
}

static bool lower_bytes(struct job *job, struct span bytes, struct error *error)
{
    struct host_file file;
    struct code_module module;
    const enum module_format format = module_format_of(bytes);
    if (format == MODULE_FATBIN) {
        host_open_packed(bytes, &file);
    } else if (format != MODULE_UNKNOWN) {
        if (!module_open(bytes, &module, error))
            return false;
        const bool ok = lower_module(job, &module, error);
        module_close(&module);
        return ok;
    } else if (!elf_has_magic(bytes)) {
        return error_set(error,
                         "not PTX (which starts with .version), a fat binary or an ELF file");
    } else if (!host_open(bytes, &file, error)) {
        return false;
    }
    lower_all(job, &file);
    return true;
}

static bool write_records(const struct job *job, struct error *error)
{
    if (job->records.failed)
        return error_set(error, "out of memory");
    if (job->options->log_file)
        return sink_to_file(job->options->log_file, text_span(&job->records), error);
    fputs(text_string(&job->records), writes_to_stdout(job->options) ? stderr : stdout);
    return true;
}

int command_lower(const struct options *options, size_t count, char *const *arguments)
{
    if (options->targets.count != 1)
        return command_fail("lower needs one device, as in `--target sm_75`");
    if (count != 1)
        return command_fail("lower needs one input: PTX, a fat binary or an executable");
    if (!options->output)
        return command_fail("lower needs `-o OUT.ptx`, or `-o -` for stdout");
    if (options->format != FORMAT_TEXT && options->format != FORMAT_JSONL)
        return command_fail("lower writes text or jsonl");

    struct job job = {.options = options,
                      .device = &options->targets.items[0],
                      .input = arguments[0],
                      .operands = arguments,
                      .style = {.format = options->format}};
    struct file file;
    struct error error;
    if (!mapping_open(job.input, &file, &error))
        return command_fail("%s", error.message);
    allow_many_files();
    if (!lower_bytes(&job, file.bytes, &error))
        report_error(&job, &error);
    int status = job.had_error ? EXIT_TROUBLE : job.refused ? EXIT_FINDINGS : EXIT_CLEAN;
    if (mapping_has_changed()) {
        status = command_fail("%s: " MAPPING_CHANGED, job.input);
        replacements_abandon();
    }
    mapping_close(&file);
    /* The records say what was written, so they wait until that is true. */
    if (replacements_finish(&status) && !write_records(&job, &error))
        status = command_fail("%s", error.message);
    else if (status == EXIT_CLEAN && !job.written)
        status = command_fail("%s: there is no kernel in it to lower", job.input);
    text_close(&job.records);
    text_close(&job.scratch);
    return status;
}
