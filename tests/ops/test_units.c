/* What `make install` lays out, and what systemd thinks of the units. */
#include "tests/support/child.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *prefix;

/* Release the stdout with g_free. */
static char *run(const char *const *arguments)
{
    struct outcome outcome = child_run(arguments, STRINGS("MAKEFLAGS="), TEXT(""));
    require(outcome.status == 0 && !*outcome.err, "%s %s gave %d: %.1000s%.2000s", arguments[0],
            arguments[1], outcome.status, outcome.err, outcome.out);
    char *out = g_strdup(outcome.out);
    outcome_deinit(&outcome);
    return out;
}

/* Over a stand-in for the release build, which is made of the sanitized programs. */
static void make(const char *goal, const char *setting)
{
    static char *build;
    if (!build) {
        const char *folder = scratch_folder();
        g_free(run(STRINGS("ln", "-s", built_program("delayqd"), built_program("delayq"),
                           built_program("../libdelayq.a"), built_program("../libdelayq.so.0"),
                           built_program("delayq-outbox"), built_program("man"), folder)));
        build = g_strconcat("BUILD=", folder, NULL);
    }
    g_free(run(STRINGS("make", "-s", goal, build, setting)));
}

static void install_in_prefix(void)
{
    prefix = scratch_folder();
    g_autofree char *setting = g_strconcat("PREFIX=", prefix, NULL);
    make("install-files", setting);
}

START_TEST(the_units_are_valid_and_hardened)
{
    install_in_prefix();
    const char *units = scratch_path(prefix, "lib/systemd/system");
    const char *daemon = scratch_path(units, "delayqd.service");
    const char *worker = scratch_path(units, "delayq-work@orders.service");
    const char *relay = scratch_path(units, "delayq-outbox.service");
    g_free(run(STRINGS("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", daemon,
                       scratch_path(units, "delayqd.socket"), worker, relay)));
    g_free(run(STRINGS("systemd-analyze", "security", "--offline=true", "--threshold=20", daemon,
                       worker, relay)));

    g_autofree char *template = file_contents(scratch_path(units, "delayq-work@.service"), NULL);
    require_match(template, "*\nDynamicUser=yes\nUser=dqw-%i\n*");

    const char *config = scratch_path(prefix, "etc/delayq/delayqd.conf");
    g_autofree char *unit = file_contents(daemon, NULL);
    g_autofree char *start =
        g_strdup_printf("*\nExecStart=%s/bin/delayqd --config %s\n*", prefix, config);
    require_match(unit, start);
    g_free(run(STRINGS(scratch_path(prefix, "bin/delayqd"), "--config", config, "--check-config")));
}
END_TEST

START_TEST(uninstall_leaves_only_an_edited_config)
{
    const char *root = scratch_path(scratch_folder(), "a root");
    g_autofree char *setting = g_strconcat("DESTDIR=", root, NULL);
    const char *config = scratch_path(root, "etc/delayq/delayqd.conf");
    make("install-files", setting);
    g_autofree char *sample = file_contents(config, NULL);
    require_match(sample, "*\ndata = /var/lib/delayq\n*");
    g_autofree char *pc =
        file_contents(scratch_path(root, "usr/local/lib/pkgconfig/delayq.pc"), NULL);
    require_match(pc, "prefix=/usr/local\n*libdir=${prefix}/lib\n*");
    if (_i) {
        g_file_set_contents(config, "mine", -1, NULL);
        make("install-files", setting);
    }
    make("uninstall", setting);
    g_autofree char *left =
        run(STRINGS("find", root, "!", "-type", "d", "-exec", "cat", "{}", "+"));
    ck_assert_str_eq(left, _i ? "mine" : "");
}
END_TEST

static struct stat status_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status;
}

START_TEST(only_the_daemons_group_can_read_the_config)
{
    const char *root = scratch_folder();
    g_autofree char *setting = g_strconcat("DESTDIR=", root, NULL);
    const char *config = scratch_path(root, "etc/delayq/delayqd.conf");
    for (int is_upgrade = 0; is_upgrade < 2; is_upgrade++) {
        make("install-files", setting);
        ck_assert_uint_eq(status_of(config).st_mode & 0777, 0640);
        chmod(config, 0644);
    }
    /* What the package runs after it is unpacked. Only root can give a file away. */
    if (geteuid() != 0)
        return;
    static const char script[] =
        "systemd-sysusers --root \"$0\" 2>/dev/null && systemd-tmpfiles --root \"$0\" --create && "
        "grep ^delayq: \"$0/etc/group\" | cut -d: -f3";
    g_autofree char *group = run(STRINGS("sh", "-c", script, root));
    ck_assert_uint_eq(status_of(config).st_mode & 0777, 0640);
    ck_assert_uint_eq(status_of(config).st_gid, g_ascii_strtoull(group, NULL, 10));
    ck_assert_uint_ne(status_of(config).st_gid, 0);
}
END_TEST

START_TEST(the_man_pages_have_every_flag_of_the_help)
{
    const char *program = _i ? "delayq" : "delayqd";
    g_autofree char *page = run(STRINGS("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n",
                                        built_program(_i ? "man/delayq.1" : "man/delayqd.8")));
    g_autofree char *help = run(STRINGS(built_program(program), _i ? "put" : "--help", "--help"));
    g_auto(GStrv) words = g_strsplit_set(help, " \n", 0);
    int flag_count = 0;
    for (char **word = words; *word; word++) {
        bool is_flag = g_str_has_prefix(*word, "--");
        require(!is_flag || strstr(page, *word), "the page lacks %s", *word);
        flag_count += is_flag;
    }
    ck_assert_int_gt(flag_count, 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_units_are_valid_and_hardened);
    tcase_add_loop_test(tests, uninstall_leaves_only_an_edited_config, 0, 2);
    tcase_add_test(tests, only_the_daemons_group_can_read_the_config);
    tcase_add_loop_test(tests, the_man_pages_have_every_flag_of_the_help, 0, 2);
}
