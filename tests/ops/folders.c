#include "tests/ops/folders.h"

#include "daemon/folder/reader.h"
#include "daemon/journal/record.h"

#include <fcntl.h>
#include <unistd.h>

static const char *kept(char *string)
{
    const char *interned = g_intern_string(string);
    g_free(string);
    return interned;
}

const char *new_folder_path(void)
{
    return scratch_path(scratch_folder(), "data");
}

const char *copy_of(const char *folder)
{
    const char *path = new_folder_path();
    struct outcome copied = child_run(STRINGS("cp", "-r", folder, path), NULL, TEXT(""));
    require(copied.status == 0, "cp: %s", copied.err);
    outcome_deinit(&copied);
    return path;
}

const char *segment_path(const char *folder, unsigned number)
{
    return scratch_path(folder, segment_name(number).string);
}

void run_tool(const char *data, const char *flag, const char *value, int status,
              const char *pattern)
{
    struct outcome outcome =
        child_run(STRINGS(built_program("delayqd"), "--data", data, flag, value), NULL, TEXT(""));
    g_autofree char *said = g_strconcat(outcome.out, outcome.err, NULL);
    require(outcome.status == status, "%s gave %d, not %d: %s", flag, outcome.status, status, said);
    require_match(said, pattern);
    outcome_deinit(&outcome);
}

void expect_refusal(const char *data, const char *pattern)
{
    run_tool(data, "--listen", "127.0.0.1:0", 1, pattern);
}

const char *fingerprint(const char *folder)
{
    struct outcome listed =
        child_run(STRINGS("sh", "-c", "cd \"$0\" && ls -lA --full-time && cksum ./*", folder), NULL,
                  TEXT(""));
    ck_assert_int_eq(listed.status, 0);
    const char *print = g_intern_string(listed.out);
    outcome_deinit(&listed);
    return print;
}

void overwrite(const char *path, size_t offset, struct text bytes)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    require(pwrite(file, bytes.data, bytes.size, (off_t)offset) == (ssize_t)bytes.size,
            "cannot write %s", path);
    close(file);
}

void flip_bit(const char *path, size_t offset, int bit)
{
    char byte = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    require(pread(file, &byte, 1, (off_t)offset) == 1, "cannot read %s", path);
    close(file);
    byte = (char)(byte ^ 1 << bit);
    overwrite(path, offset, (struct text){&byte, 1});
}

void zero_bytes(const char *path, size_t offset, size_t size)
{
    char *zeros = g_malloc0(size);
    overwrite(path, offset, (struct text){zeros, size});
    g_free(zeros);
}

size_t offset_of(const char *path, const char *text)
{
    size_t size = 0;
    g_autofree char *bytes = file_contents(path, &size);
    const char *found = memmem(bytes, size, text, strlen(text));
    require(found, "%s is not in %s", text, path);
    return (size_t)(found - bytes);
}

struct listing {
    GPtrArray *files;
    GString *jobs;
    struct reading_back *back;
};

static void keep_segment(void *context, uint32_t number, struct segment_file *file)
{
    (void)number;
    g_ptr_array_add(((struct listing *)context)->files, file);
}

static bool list_batch(void *context, const char *batch, size_t offset, struct error *err)
{
    (void)err;
    struct listing *listing = context;
    struct text rest = {batch + sizeof(struct batch_header), batch_header_at(batch).size};
    listing->back->last_batch_start = offset;
    listing->back->last_batch_end = offset + sizeof(struct batch_header) + rest.size;
    for (size_t size; rest.size; rest = text_after(rest, size)) {
        size = record_size(rest);
        struct decoded decoded;
        require(record_decode((struct text){rest.data, size}, CHECK_ALL, &decoded), "a bad record");
        if (decoded.record.type != RECORD_JOB)
            continue;
        struct text payload = decoded.record.job.payload;
        g_string_append_printf(listing->jobs, "%.*s=%.*s ", TEXT_ARGS(decoded.record.job.id),
                               (int)MIN(payload.size, 20), payload.data);
    }
    return true;
}

struct reading_back read_back(const char *path)
{
    struct reading_back back = {0};
    struct listing listing = {g_ptr_array_new_with_free_func((GDestroyNotify)segment_close),
                              g_string_new(""), &back};
    struct replay replay = {&listing, keep_segment, .batch = list_batch};
    struct folder folder;
    struct error err = {0};
    struct segment_range range = {0};
    struct folder_reader reader;
    require(folder_open(&folder, path, SEGMENT_BYTES_MAX, &err) &&
                folder_find_range(&folder, &range, &err) &&
                reader_init(&reader, &folder, &replay, O_RDONLY, &err),
            "%s", err.message);
    back.is_whole = reader_take_all(&reader, range, &err);
    back.err = g_intern_string(err.message);
    back.jobs = kept(g_string_free(listing.jobs, false));
    reader_deinit(&reader);
    g_ptr_array_unref(listing.files);
    folder_close(&folder);
    return back;
}
