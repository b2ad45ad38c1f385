/* Writing JSON strings, and finding where values end. jansson is the judge. */

#include "protocol/json.h"
#include "protocol/json_scan.h"
#include "tests/support/suite.h"

#include <glib.h>
#include <jansson.h>

START_TEST(each_character_is_escaped_as_jansson_does_it)
{
    for (gunichar code = 0; code < 0x100; code++) {
        for (size_t place = 0; place < 10; place++) {
            char string[32] = "0123456789";
            size_t size = place + (size_t)g_unichar_to_utf8(code, string + place);
            string[size++] = 'z';
            json_auto_t *value = json_stringn(string, size);
            g_autofree char *expected = json_dumps(value, JSON_ENCODE_ANY);
            struct buffer out = {0};
            json_add_text(&out, NULL, (struct text){string, size});
            ck_assert_msg(text_equal(buffer_text(&out), text_of(expected)), "not %s", expected);
            buffer_deinit(&out);
        }
    }
}
END_TEST

START_TEST(a_value_ends_at_its_own_bracket_and_has_no_size_when_cut)
{
    const char *const values[] = {"\"\"", "\"a\\\\\"", "\"\\\"]\"", "[[],{}]",
                                  "{\"a\":\"},{\\\"id\\\":\",\"b\":{\"c\":[1,null]}}"};
    for (size_t at = 0; at < G_N_ELEMENTS(values); at++) {
        g_autofree char *followed = g_strconcat(values[at], ",\"x\"]", NULL);
        ck_assert_uint_eq(json_value_size(text_of(followed)), strlen(values[at]));
        for (size_t size = 1; size < strlen(values[at]); size++) {
            g_autofree char *cut = g_memdup2(values[at], size);
            ck_assert_uint_eq(json_value_size((struct text){cut, size}), 0);
        }
    }
    ck_assert_uint_eq(json_value_size(TEXT("null}")), strlen("null"));
    ck_assert_uint_eq(json_value_size(TEXT("]")), 0);
    ck_assert_uint_eq(json_value_size(TEXT("")), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_character_is_escaped_as_jansson_does_it);
    tcase_add_test(tests, a_value_ends_at_its_own_bracket_and_has_no_size_when_cut);
}
