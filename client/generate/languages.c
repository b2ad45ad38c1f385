#include "client/generate/tables.h"

static void print_python_options(enum verb verb)
{
    static const char *const types[TYPE_COUNT] = {
        [TYPE_NUMBER] = "int", [TYPE_DURATION] = "Duration",
        [TYPE_TIME] = "When",  [TYPE_DURATIONS] = "Duration | Sequence[Duration]",
        [TYPE_FLAG] = "bool",  [TYPE_HEADERS] = "Mapping[str, str]",
        [TYPE_TEXT] = "str",   [TYPE_KEYWORD] = "Literal[",
    };
    fputs("\n\nclass ", stdout);
    print_name(command_specs[verb].name.data, PASCAL_CASE);
    puts("Options(TypedDict, total=False):");
    EACH_OPTION (option, options_of(verb)) {
        fputs("    ", stdout);
        print_name(name_of(option), SNAKE_CASE);
        printf("%s: %s", option == OPTION_FROM ? "_" : "", types[type_of(option)]);
        if (type_of(option) == TYPE_KEYWORD) {
            print_keywords(option, ", ");
            putchar(']');
        }
        bool takes_none = verb == VERB_PUT || command_specs[verb].clears & OPTION_BIT(option);
        puts(takes_none ? " | None" : "");
    }
}

void print_python(void)
{
    printf("# " GENERATED_NOTICE "\n"
           "# flake8: noqa: E501\n"
           "\"\"\"The options of each command, and the figures of STATS.\"\"\"\n\n"
           "from collections.abc import Mapping, Sequence\n"
           "from datetime import datetime, timedelta\n"
           "from typing import Literal, TypeAlias, TypedDict\n\n"
           "Duration: TypeAlias = timedelta | str\n"
           "When: TypeAlias = timedelta | datetime | str\n\n"
           "LINE_BYTES_MAX = %d\nPAYLOAD_BYTES_MAX = %d\nREASON_BYTES_MAX = %d\n"
           "READING_VERBS = {\n",
           LINE_BYTES_MAX, PAYLOAD_BYTES_MAX, REASON_BYTES_MAX);
    print_reading_verbs("    ", ",");
    puts("}");
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (options_of(verb))
            print_python_options(verb);
    puts("\n\nclass Stats(TypedDict, total=False):");
    for (const struct stat_spec *spec = stat_specs; spec < stat_specs + STAT_COUNT; spec++)
        printf("    %s: %s\n", spec->name,
               spec->merge == MERGE_FLAG  ? "bool"
               : spec->merge == MERGE_SUM ? "int"
                                          : "int | None");
}

static void print_typescript_member(enum option_name option)
{
    static const char *const types[TYPE_COUNT] = {
        [TYPE_NUMBER] = "number", [TYPE_DURATION] = "Duration",
        [TYPE_TIME] = "When",     [TYPE_DURATIONS] = "Duration | readonly Duration[]",
        [TYPE_FLAG] = "boolean",  [TYPE_HEADERS] = "Readonly<Record<string, string>>",
        [TYPE_TEXT] = "string",   [TYPE_KEYWORD] = "",
    };
    puts("  /**");
    print_help(option, "   *", false);
    fputs("   */\n  ", stdout);
    print_name(name_of(option), CAMEL_CASE);
    printf("?: %s", types[type_of(option)]);
    if (type_of(option) == TYPE_KEYWORD)
        print_keywords(option, " | ");
    puts(";");
}

static void print_typescript_options(enum verb verb)
{
    fputs("\nexport type ", stdout);
    print_name(command_specs[verb].name.data, PASCAL_CASE);
    printf("Options = %s<\n  Options,", command_specs[verb].clears ? "Clearable" : "Pick");
    EACH_OPTION (option, options_of(verb)) {
        fputs("\n  | \"", stdout);
        print_name(name_of(option), CAMEL_CASE);
        putchar('"');
    }
    puts("\n>;");
}

void print_typescript(void)
{
    printf("// " GENERATED_NOTICE "\n\n"
           "/** Milliseconds, or text that the daemon reads, such as \"30m\". */\n"
           "export type Duration = number | string;\n"
           "/** A delay, or a time. */\n"
           "export type When = Duration | Date;\n"
           "/** null clears an option. */\n"
           "type Clearable<T, K extends keyof T> = { [P in K]?: T[P] | null };\n\n"
           "export const LINE_BYTES_MAX = %d;\nexport const PAYLOAD_BYTES_MAX = %d;\n"
           "export const REASON_BYTES_MAX = %d;\n\n"
           "export const READING_VERBS: ReadonlySet<string> = new Set([\n",
           LINE_BYTES_MAX, PAYLOAD_BYTES_MAX, REASON_BYTES_MAX);
    print_reading_verbs("  ", ",");
    puts("]);\n\n/** The options where a number is milliseconds. */\n"
         "export const TIME_OPTIONS: ReadonlySet<string> = new Set([");
    EACH_OPTION (option, options_of_all()) {
        enum value_type type = type_of(option);
        if (type == TYPE_DURATION || type == TYPE_DURATIONS || type == TYPE_TIME)
            printf("  \"%s\",\n", name_of(option));
    }
    puts("]);\n\ninterface Options {");
    EACH_OPTION (option, options_of_all())
        print_typescript_member(option);
    puts("}");
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (options_of(verb))
            print_typescript_options(verb);
    puts("\n/** Some figures are only for a queue, and some only for the daemon. */\n"
         "export interface Stats {");
    for (const struct stat_spec *spec = stat_specs; spec < stat_specs + STAT_COUNT; spec++)
        printf("  %s?: %s;\n", spec->name,
               spec->merge == MERGE_FLAG  ? "boolean"
               : spec->merge == MERGE_SUM ? "number"
                                          : "number | null");
    puts("}");
}

/* How Go and Java take a value of each type, and the function that makes it an option. */
struct factory {
    const char *parameter, *function;
};

static void print_go_name(enum option_name option)
{
    if (option == OPTION_ID || option == OPTION_URL || option == OPTION_TZ)
        fputs(option == OPTION_ID ? "ID" : option == OPTION_URL ? "URL" : "TZ", stdout);
    else
        print_name(name_of(option), PASCAL_CASE);
}

void print_go(void)
{
    static const struct factory factories[TYPE_COUNT] = {
        [TYPE_NUMBER] = {"int", "number"},
        [TYPE_DURATION] = {"time.Duration", "duration"},
        [TYPE_DURATIONS] = {"...time.Duration", "durations"},
        [TYPE_TIME] = {"When", "text"},
        [TYPE_FLAG] = {"bool", "flag"},
        [TYPE_KEYWORD] = {"string", "text"},
        [TYPE_HEADERS] = {"map[string]string", "headers"},
        [TYPE_TEXT] = {"string", "text"},
    };
    printf("// " GENERATED_NOTICE "\n\npackage delayq\n\nimport \"time\"\n\n"
           "const lineBytesMax = %d\nconst payloadBytesMax = %d\nconst reasonBytesMax = %d\n\n"
           "var readingVerbs = setOf(\n",
           LINE_BYTES_MAX, PAYLOAD_BYTES_MAX, REASON_BYTES_MAX);
    print_reading_verbs("\t", ",");
    puts(")");
    EACH_OPTION (option, options_of_all()) {
        const struct factory *factory = &factories[type_of(option)];
        const char *name = option_specs[option].name.data;
        fputs("\n// With", stdout);
        print_go_name(option);
        printf(" is the option %s.\n", name);
        print_help(option, "//", false);
        fputs("func With", stdout);
        print_go_name(option);
        printf("(value %s) Option { return %sOption(\"%s\", value) }\n", factory->parameter,
               factory->function, name);
    }
    puts(
        "\n// Stats has the figures of a queue or of the daemon. One that does not apply is zero.\n"
        "type Stats struct {");
    for (const struct stat_spec *spec = stat_specs; spec < stat_specs + STAT_COUNT; spec++) {
        fputs(spec == stat_specs ? "\t" : "\n\t", stdout);
        print_name(spec->name, PASCAL_CASE);
        printf(" %s `json:\"%s\"`\n", spec->merge == MERGE_FLAG ? "bool" : "int64", spec->name);
    }
    puts("}");
}

static void print_java_factory(enum option_name option, const struct factory *factory)
{
    const char *name = option_specs[option].name.data;
    const char *type = options_of(VERB_PUT) & OPTION_BIT(option) ? "PutOption" : "Option";
    printf("\n    /**\n     * {@return the option %s}\n     *\n     * @param value\n", name);
    print_help(option, "     *    ", true);
    printf("     */\n    public static %s ", type);
    print_name(name_of(option), CAMEL_CASE);
    printf("(%s value) {\n        return new %s(Words.%s(\"%s\", value));\n    }\n",
           factory->parameter, type, factory->function, name);
}

void print_java(void)
{
    static const struct factory factories[TYPE_COUNT] = {
        [TYPE_NUMBER] = {"int", "option"},
        [TYPE_DURATION] = {"Duration", "option"},
        [TYPE_DURATIONS] = {"Duration...", "option"},
        [TYPE_TIME] = {"Instant", "option"},
        [TYPE_FLAG] = {"boolean", "option"},
        [TYPE_KEYWORD] = {"String", "option"},
        [TYPE_HEADERS] = {"Map<String, String>", "option"},
        [TYPE_TEXT] = {"String", "option"},
    };
    printf("// " GENERATED_NOTICE "\n\npackage delayq;\n\n"
           "import java.time.Duration;\nimport java.time.Instant;\nimport java.util.Map;\n"
           "import java.util.Set;\n\n"
           "/** An option of a command. The daemon refuses one that the command does not take. */\n"
           "public sealed class Option permits PutOption {\n"
           "    static final int LINE_BYTES_MAX = %d;\n"
           "    static final int PAYLOAD_BYTES_MAX = %d;\n"
           "    static final int REASON_BYTES_MAX = %d;\n"
           "    static final Set<String> READING_VERBS = Set.of(new String[] {\n",
           LINE_BYTES_MAX, PAYLOAD_BYTES_MAX, REASON_BYTES_MAX);
    print_reading_verbs("        ", ",");
    puts("    });\n\n    final String words;\n\n"
         "    Option(String words) {\n        this.words = words;\n    }\n\n"
         "    /**\n     * {@return an option that clears one of a job, or a setting of a queue}\n"
         "     *\n     * @param name as the protocol has it, such as max-backoff\n     */\n"
         "    public static Option clear(String name) {\n"
         "        return new Option(Words.cleared(name));\n    }");
    EACH_OPTION (option, options_of_all())
        print_java_factory(option, &factories[type_of(option)]);
    puts("}");
}
