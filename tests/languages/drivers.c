#include "tests/languages/drivers.h"

#include "tests/support/scratch.h"

#define PYTHON_DRIVER "/usr/bin/python3", "tests/languages/python/driver.py"

const char *hex(struct text bytes)
{
    g_autoptr(GString) word = g_string_new("x");
    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(word, "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4]);
        g_string_append_c(word, "0123456789abcdef"[bytes.data[i] & 15]);
    }
    return g_intern_string(word->str);
}

void drivers_start(struct drivers *drivers, const char *server, int timeout_ms,
                   const char *const *variables)
{
    *drivers = (struct drivers){.gate = scratch_path(scratch_folder(), "gate")};
    g_autofree char *timeout = g_strdup_printf("%d", timeout_ms);
    const char *gate = drivers->gate;
    g_autofree char *classes =
        g_strconcat(built_program("delayq.jar"), ":", built_program("java-tests"), NULL);
    const struct {
        const char *name, *const *command;
    } programs[] = {
        {"c", STRINGS(built_program("c-driver"), timeout, gate)},
        {"python", STRINGS(PYTHON_DRIVER, timeout, gate)},
        {"asyncio", STRINGS(PYTHON_DRIVER, timeout, gate, "async")},
        {"node", STRINGS("node", "tests/languages/node/driver.mjs", timeout, gate)},
        {"go", STRINGS(built_program("go-driver"), timeout, gate)},
        {"java", STRINGS("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes,
                         "Driver", timeout, gate)},
    };
    g_autofree char *address = g_strconcat("DELAYQ_SERVER=", server, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, address, "PYTHONPATH=client/python", QUICK_STARTS, NULL);
    g_strv_builder_addv(builder, (const char **)(variables ?: STRINGS(NULL)));
    g_auto(GStrv) environment = g_strv_builder_end(builder);
    /* Such as DELAYQ_TEST_CLIENT=go, to run one alone. */
    const char *only = getenv("DELAYQ_TEST_CLIENT");
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        if (!only || strcmp(only, programs[i].name) == 0)
            drivers->all[drivers->count++] =
                (struct driver){programs[i].name, i == 0,
                                child_start(programs[i].command, (const char *const *)environment),
                                g_string_new("")};
    require(drivers->count, "there is no client named %s", only);
}

void drivers_finish(struct drivers *drivers)
{
    EACH_DRIVER (driver, drivers)
        child_close_input(&driver->child);
    EACH_DRIVER (driver, drivers) {
        struct outcome outcome = child_finish(&driver->child, 0);
        require(outcome.status == 0, "%s ended with %d: %.3000s", driver->name, outcome.status,
                outcome.err);
        require_match(outcome.out, driver->expected->str);
        outcome_deinit(&outcome);
        g_string_free(driver->expected, true);
    }
}

void drivers_leave_out_c(struct drivers *drivers)
{
    if (!drivers->all->is_c)
        return;
    drivers_finish(&(struct drivers){{drivers->all[0]}, .count = 1});
    memmove(drivers->all, drivers->all + 1, --drivers->count * sizeof *drivers->all);
}

void drivers_open_gate(const struct drivers *drivers)
{
    ck_assert(g_file_set_contents(drivers->gate, "", 0, NULL));
}

void drivers_work(struct drivers *drivers, int concurrency, int lease_ms)
{
    EACH_DRIVER (driver, drivers)
        driver_send(driver, "work %s %d %d", driver->name, concurrency, lease_ms);
}

void drivers_put(struct drivers *drivers, const char *id, struct text payload, const char *outcome)
{
    EACH_DRIVER (driver, drivers)
        driver_send(driver, "put %s %s %s -", HEX(driver->name), id ? HEX(id) : "-", hex(payload));
    EACH_DRIVER (driver, drivers)
        driver_expect(driver, "put %s", outcome);
}

void drivers_expect_start(struct drivers *drivers, const char *id, int attempt, struct text payload)
{
    EACH_DRIVER (driver, drivers)
        driver_expect(driver, "start %s %d %s", HEX(id), attempt, hex(payload));
}

void driver_send(struct driver *driver, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    child_write(&driver->child, text_of(line));
    child_write(&driver->child, TEXT("\n"));
}

void driver_expect(struct driver *driver, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(driver->expected, format, arguments);
    va_end(arguments);
    g_string_append_c(driver->expected, '\n');
    g_autofree char *pattern = g_strconcat(driver->expected->str, "*", NULL);
    driver->child.name = driver->name;
    g_free(child_await(&driver->child, driver->child.out_path, pattern));
}
